"""Telegram: `sender.py` sends to it, and `receiver.py` listens to it."""
