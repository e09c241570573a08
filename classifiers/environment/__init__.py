"""Reads the reporter's versions, hardware and variables."""
