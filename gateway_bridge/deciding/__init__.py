"""Turns finished runs and notices into records and messages, by the rules of silence and dedup."""
