"""Runs commands, in a container or on the host, and leaves none of their processes behind. Start at runtimes.py."""
