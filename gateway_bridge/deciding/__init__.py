"""Turns finished runs and notices into records and messages, and holds back what is silent or a repeat."""
