"""The GitHub App.

An event is only a prompt: `inbox` notes that an issue needs a visit, and `visit` re-reads the issue and makes it show
what is true now. So a delivery that is repeated or late, or a visit that is cut short, does no harm.

webhook -> events -> inbox -> workflows -> worker -> visit -> bot.publish
"""
