"""Replays every open issue of a repository or a file, and sorts them by what to do next."""
