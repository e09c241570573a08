"""What went wrong, read the same way from an issue and from a run."""
