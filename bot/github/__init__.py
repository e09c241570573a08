"""GitHub's API: the client, the plan of writes, the writer, and registering the App."""
