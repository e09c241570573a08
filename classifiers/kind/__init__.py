"""Tells a bug from a request, a question and a notice."""
