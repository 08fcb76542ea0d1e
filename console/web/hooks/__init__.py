"""The URLs of hooks and pings, on the dashboard's port and on a port of their own."""
