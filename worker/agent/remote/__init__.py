"""Runs that the user's own Hermes or OpenClaw takes. Nothing here imports pydantic-ai."""
