"""What a job may reach: its folders, its program and variables, what it watches, and its chats."""
