"""Text in, facts out, with no network and no subprocess. Internal: docs/compatibility.md lists what is stable."""
