"""GitHub, the service and the command line. Internal: docs/compatibility.md lists what is stable."""
