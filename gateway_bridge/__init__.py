"""The bridge: records finished runs, decides which lead to a message, sends those, and receives from the chats."""
