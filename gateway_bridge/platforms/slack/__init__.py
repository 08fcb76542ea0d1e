"""Slack: `sender.py` sends to it, and `receiver.py` receives from it."""
