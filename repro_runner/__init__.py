"""Runs a job in the sandbox and judges it. Internal: docs/compatibility.md lists what is stable."""
