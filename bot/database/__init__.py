"""The database that the servers share: SQLite by default, PostgreSQL by URL."""
