"""Runs a stranger's script under bubblewrap, within limits, and says what happened."""
