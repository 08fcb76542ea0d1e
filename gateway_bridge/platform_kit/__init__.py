"""Parts that several platforms are built from."""
