"""The GitHub App.

An event only schedules a visit, and the visit reads the issue afresh and makes it show what is true now.
So a delivery that is repeated or late, or a visit that is cut short, does no harm.

webhook -> events -> inbox -> workflows -> worker -> visit -> bot.github
"""
