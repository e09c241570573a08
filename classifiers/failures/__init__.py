"""Failures in a program's own words: found in a log, and compared. An issue and a run are read alike."""
