"""Lets a running `up` do the reading for the commands that list jobs and runs.

Importing Typer, pydantic and Redis's client takes most of such a command's time, and `up` has them loaded. So the
command sends its arguments over a socket in the home, and prints the text, tables or JSON that come back. Without a
good answer it runs by itself. That is always safe, since these commands change nothing.
"""
