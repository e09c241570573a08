"""Checks: each turns a run into "shows the bug", "right" or "cannot tell". They run nothing."""
