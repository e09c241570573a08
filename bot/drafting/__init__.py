"""Asks a model for a script where an issue has no usable one."""
