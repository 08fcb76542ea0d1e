"""Splits a chat message, such as "call mum in 40 minutes", into its time and its text. `splitting.py` starts it."""
