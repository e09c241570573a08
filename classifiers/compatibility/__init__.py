"""Checks a reported environment, and asks for what a diagnosis still lacks."""
