"""Reads a script that a model drafted, with the words of the issue that it is said to show."""
