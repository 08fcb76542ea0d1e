"""Wakeline's plugin for Hermes Agent. `wakeline migrate hermes --keep-agent` copies it into Hermes's home.

It runs in Hermes's Python, so it imports nothing of Wakeline, and Wakeline never imports it.
"""

from typing import Any


def register(ctx: Any) -> None:
    from . import adapter, commands, events, turns

    for part in (turns, commands, events, adapter):
        part.register(ctx)
