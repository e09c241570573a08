"""Holds a model's script to the words of the issue that it claims to show."""
