"""Judges output as text: what differs between two runs, and what the issue says of it."""
