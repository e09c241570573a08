"""Registering the GitHub App, and keeping its credentials."""
