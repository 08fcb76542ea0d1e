"""Cron expressions: reading them as Debian's cron does, and finding their slots in a time zone."""
