"""A profile as it travels to a machine that shares no disk with its home."""
