"""Migrates a whole Hermes or OpenClaw home. Start reading at `moving.Migration`.

A reader (`hermes.py` or `openclaw.py`) turns the home into a `SourceProfile` for each profile. `plan.py` works out
what each would change, and then does it. The jobs arrive paused, and `activation.py` starts them later.
"""
