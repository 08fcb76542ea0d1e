"""Holds back the `wakeline` commands that would send or change something, when a tried job's command calls them."""

import os
import shlex
import sys

from console.cli.arguments import split_profile
from console.cli.printing import printable

# `send` and `event` are not here. They check their arguments as usual, and then hold themselves back.
_HELD_BACK = {
    "cron": {"create", "update", "pause", "resume", "remove", "repair", "run", "import", "undo"},
    "pulse": {"add", "pause", "resume", "renew", "cancel", "off", "on"},
    "outbox": {"retry", "drop"},
}


def is_inside_try() -> bool:
    return os.environ.get("WAKELINE_TRY") == "1"


def report_held_back(what: str) -> None:
    """Writes to stderr, which the try shows, and which is no part of what the job would send."""
    print(printable(f"Not done, because this run is a try: {what}"), file=sys.stderr)


def held_back(args: list[str]) -> bool:
    """Whether this command is not to run, which is then reported. `args` are as `hoist_profile` has arranged them."""
    _, words = split_profile(args)
    if not is_inside_try() or not words or "--help" in words:
        return False
    command, *rest = words
    if command != "chat" and _HELD_BACK.get(command, set()).isdisjoint(rest[:1]):
        return False
    report_held_back(shlex.join(["wakeline", *args]))
    return True
