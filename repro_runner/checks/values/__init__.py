"""Judges what a script printed, since a script with wrong values exits 0."""
