"""`triage database`."""

import typer

app = typer.Typer()
database = typer.Typer(help="Look after the server's database.")
app.add_typer(database, name="database")


@database.command()
def copy() -> None:
    """Copy the SQLite database under TRIAGE_HOME to the empty PostgreSQL one at TRIAGE_DATABASE_URL."""
    import bot.database.tables  # noqa: F401 (it declares the rest of the tables)
    from bot.database.moving import copy_to_postgresql
    from bot.database.settings import DatabaseSettings
    from bot.settings import load_settings

    settings = load_settings(DatabaseSettings)
    moved = copy_to_postgresql(settings.home, settings.database_url)
    for table, count in moved.rows.items():
        typer.echo(f"{count:>9}  rows of {table}")
    typer.echo(f"{moved.tasks:>9}  unfinished tasks, which will start again from their beginning")
    typer.echo("Start the server with this TRIAGE_DATABASE_URL. The SQLite file is left in place.")
