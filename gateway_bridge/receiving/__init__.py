"""Listens to the chats, and hands what people write to the store."""
