"""Turns an issue into clean, typed blocks of text."""
