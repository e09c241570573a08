"""Reads a project's git repository, and lays its commits out as files. Nothing here runs the project's code."""
