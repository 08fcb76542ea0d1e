"""`wakeline event`, which makes the jobs that wait for an event due."""

import os
import sys
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.inside_try import is_inside_try, report_held_back
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import current_context
from wakeline.common.documents import decode
from wakeline.operations import incoming

commands = typer.Typer()
_MAX_PAYLOAD_BYTES = 2**20


@commands.command(epilog=examples("wakeline event deployed 'version 1.4 is live'"))
def event(
    name: Annotated[str, typer.Argument(help="The name in a job's schedule `event NAME`.")],
    payload: Annotated[str, typer.Argument(help="Any text, or - for standard input.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Raise an event, which fires the jobs that wait for it."""
    if payload == "-":
        payload = decode(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES), "standard input")
    if is_inside_try():
        incoming.check_event_name(name)
        report_held_back(f"raising event {name} {payload}".rstrip())
        watchers = 0
    else:
        watchers = incoming.raise_event(current_context(), name, payload, os.environ.get("WAKELINE_RUN_ID"))
    if as_json:
        print_json({"event": name, "watchers": watchers})
    else:
        say(f"Watchers that heard {name}: {watchers}.")
