"""Watchers that fire once for each item: feeds, mail, calendars and JSON lists."""
