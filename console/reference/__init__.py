"""Makes the pages of docs/reference/ from the code. Each module's `page()` returns the page of the same name."""
