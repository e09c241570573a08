"""Time and memory: what one run cost, and how two revisions compare."""
