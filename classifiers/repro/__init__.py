"""Recovers the script that shows a reported failure."""
