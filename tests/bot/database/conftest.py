from tests.support.databases import database_url, engine, postgres_server, postgres_url  # noqa: F401
