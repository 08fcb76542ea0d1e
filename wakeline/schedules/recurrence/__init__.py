"""RFC 5545 recurrence rules: reading them, checking them, and finding their days and times."""
