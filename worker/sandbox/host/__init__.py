"""Runs commands directly on the worker's machine, each under a supervisor process. Start at runtime.py."""
