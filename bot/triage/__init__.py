"""The one path from an issue to its report and its writes, for the App and the command line alike."""
