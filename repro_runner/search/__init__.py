"""Searches that follow a verdict: which release, which lines, which switch."""
