"""Runs commands inside containers that exist already and are not Wakeline's, as `docker exec` does.

Start at runtime.py.
"""
