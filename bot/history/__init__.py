"""Each repository's issues, and what was learned from them, kept apart under `TRIAGE_HOME`."""
