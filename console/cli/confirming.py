"""Asks the owner to confirm something, if there is a terminal to ask on."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from console.cli.printing import printable

if TYPE_CHECKING:
    from console.moving_in.importers.host_access import HostAccess

AllowHost = Annotated[
    bool, typer.Option("--allow-host", help="Let commands that ran on the host go on running there.")
]


def confirmed(question: str) -> bool | None:
    """Returns the answer to a yes-or-no question, or None if nobody can be asked."""
    if not sys.stderr.isatty():
        return None
    with suppress(OSError), _open_keyboard() as keyboard:
        sys.stdout.flush()
        print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return keyboard.readline().strip().lower() in ("y", "yes")
    return None


def _open_keyboard() -> TextIO:
    if sys.stdin.isatty():
        return open(0, closefd=False)
    # Standard input holds the data, as in `crontab -l | wakeline cron import -`.
    return open("/dev/tty")


def approves_host(access: "HostAccess", *, allow_host: bool = False, dry_run: bool = False) -> bool:
    """Whether imported jobs may run on the host. Without --allow-host it asks, except in a dry run."""
    if allow_host:
        return True
    if dry_run:
        return False
    return bool(confirmed(f"{access.wanted}.\nAllow that from now on, in {access.config_file}?"))
