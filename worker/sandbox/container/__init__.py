"""Runs commands in Docker containers. Start at runtime.py.

A container is warm if it stays up between commands: its first process is loop.sh, which runs one after another.
"""
