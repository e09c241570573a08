"""A job in, observations out. Knows nothing of GitHub. Internal: docs/compatibility.md lists what is stable."""
