"""The core: jobs, schedules, runs, targets, the store, and the operations that every way in shares."""

__version__ = "0.2.0"
