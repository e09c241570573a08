"""Reads facts from an issue's text, and does no I/O. Internal: docs/compatibility.md lists what is stable."""
