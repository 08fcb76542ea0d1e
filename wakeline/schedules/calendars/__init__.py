"""A `Calendar` is the step between words and a stored schedule, in both directions.

The reader of phrases makes one, and it is stored as cron if cron can say it, and otherwise as recurrence rules. To
describe a stored schedule, it is turned back into a calendar.
"""
