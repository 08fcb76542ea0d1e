"""The HTTP server: the dashboard, the API, and the guards in front of both."""
