"""The data that all parts share, such as jobs, runs and messages, and the pure rules about it."""
