"""Reading from GitHub. Everything that writes to an issue is in `bot.publish.writer`."""
