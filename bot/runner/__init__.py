"""The runner's side of running repros. Nothing here knows GitHub or the database."""
