"""Asking the owner for a yes, where there is one at a terminal."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from console.cli.printing import printable

if TYPE_CHECKING:
    from console.moving_in.importers.host_access import HostAccess

AllowHost = Annotated[
    bool, typer.Option("--allow-host", help="Let commands that ran on the host go on running there.")
]


def confirmed(question: str) -> bool | None:
    """None if nobody can be asked. Standard input may hold a file, as in `crontab -l | wakeline cron import -`."""
    if not sys.stderr.isatty():
        return None
    with (
        suppress(OSError),
        open(0 if sys.stdin.isatty() else "/dev/tty", closefd=not sys.stdin.isatty()) as keys,
    ):
        sys.stdout.flush()
        print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return keys.readline().strip().lower() in ("y", "yes")
    return None


def approves_host(access: "HostAccess") -> bool:
    return bool(confirmed(f"{access.wanted}.\nAllow that from now on, in {access.config_file}?"))
