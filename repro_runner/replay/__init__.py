"""Runs a job on the reported and the latest versions, and says what that shows."""
