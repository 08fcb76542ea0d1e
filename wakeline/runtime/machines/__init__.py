"""Other machines: how they are let in, and how they join."""
