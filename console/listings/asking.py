"""The command's side. It imports only the standard library, or nothing would be gained."""

import json
import os
import socket
import sys
import time
from pathlib import Path

from console.cli.arguments import split_profile
from console.cli.terminal import Piece
from wakeline.common.watched_file import stamp

SOCKET_NAME = "listings.sock"
PATIENCE_SECONDS = 1.0
# The commands that `up` may run, each with the options that keep its answer small. Such a command prints only through
# console/cli/printing.py, and its output depends on no variable but those below.
LISTINGS = {
    ("cron", "list"): {"--json", "--tag"},
    ("runs", "list"): {"--failed"},
    ("runs", "show"): {"--json"},
}
VARIABLES = ("WAKELINE_PROFILE", "WAKELINE_REDIS_URL", "TZ", "_WAKELINE_COMPLETE")
# Every `wakeline` process imports this module first. So `up` can tell from these that its code has been replaced.
STARTED_AT = time.time()
_INSTALLATION = [sys.prefix, __file__, *stamp(Path(__file__))]


def is_listing(args: list[str]) -> bool:
    _, words = split_profile(args)
    if len(words) < 2:
        return False
    command, subcommand, *rest = words
    allowed = LISTINGS.get((command, subcommand))
    return allowed is not None and allowed >= {word for word in rest if word.startswith("-")}


def circumstances() -> list[object]:
    """What must be the same in both processes, so that `up` prints what the command itself would."""
    return [*_INSTALLATION, os.geteuid(), *map(os.environ.get, VARIABLES)]


def listing_from_up(args: list[str]) -> list[Piece] | None:
    """What the command is to print, or None if it must run by itself."""
    if not is_listing(args):
        return None
    home = os.path.expanduser(os.environ.get("WAKELINE_HOME") or "~/.wakeline")
    request = json.dumps({"args": args, "circumstances": circumstances()})
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(os.path.join(home, "state", SOCKET_NAME))
            connection.sendall(f"{request}\n".encode())
            with connection.makefile("rb") as answer:
                pieces: list[Piece] | None = json.load(answer)
    except (OSError, ValueError):
        return None
    return pieces
