"""Sends messages: those of the outbox, and those that must not wait in it, such as the auditor's."""
