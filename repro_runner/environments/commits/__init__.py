"""Environments in which the project comes from its repository, on top of a cached one that holds all the rest."""
