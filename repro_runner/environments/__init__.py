"""Turns a wanted set of versions into an installed, smoke-tested environment."""
