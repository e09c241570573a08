from tests.support.databases import database_url, postgres_server, postgres_url  # noqa: F401
