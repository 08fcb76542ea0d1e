"""Hands a run to the user's own Hermes or OpenClaw. Start at remote_run.py. Nothing here imports pydantic-ai."""
