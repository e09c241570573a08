"""The one kind of error that is shown to people as it is."""


class TriageError(Exception):
    """Bad input or a missing prerequisite. The message is one line that names the cause and the next step."""
