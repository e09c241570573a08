"""Known kinds of failure, and how to recognise them in an issue or a log."""
