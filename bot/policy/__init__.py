"""What one repository allows, from its `.github/triage.yml`."""
