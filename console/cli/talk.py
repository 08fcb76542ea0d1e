"""`chat` and `event`."""

import os
import sys
from contextlib import suppress
from threading import Event, Thread
from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, say, warn
from console.cli.scope import current
from wakeline.common.documents import decode
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.model.markers import is_marker
from wakeline.model.runs import Run
from wakeline.model.targets import Target, shown_target
from wakeline.operations import incoming, runs, wakes
from wakeline.operations.context import Context
from wakeline.operations.status import idle_services

commands = typer.Typer()
_LOOK_SECONDS = 0.5
_MAX_PAYLOAD_BYTES = 2**20


def _turn(context: Context, chat: Target, text: str) -> Run:
    return next(run for run in runs.watch_run(context, incoming.say(context, chat, text)) if run.finished)


def _reply(run: Run) -> str:
    if run.status != "succeeded":
        raise WakelineError(" ".join(run.notes) if run.status == "skipped" else run.reason or run.status)
    return "(no reply)" if is_marker(run.output) else run.output


@commands.command()
def chat(
    target: Annotated[str, typer.Argument(help="The chat whose conversation this is.")] = "local",
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="Take one turn.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="With --message, print the turn's run.")] = False,
) -> None:
    """Talk in a chat from the terminal, as its user. Replies are printed here, and not sent there."""
    context = current()
    place = wakes.one_chat(context, target)
    for warning in idle_services(context, "default", kinds=["worker"]):
        warn(warning)
    if message is None:
        _converse(context, place)
        return
    run = _turn(context, place, message)
    if as_json:
        print_json(run.public())
        raise typer.Exit(0 if run.status == "succeeded" else 1)
    say(_reply(run))


def _converse(context: Context, chat: Target) -> None:
    say(f"You are in {shown_target(str(chat))}. /help lists the commands, and Ctrl-D leaves.")
    left = Event()
    Thread(target=_show_posts, args=(context, chat, left), daemon=True).start()
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := input("> " if sys.stdin.isatty() else "").strip():
                try:
                    say(_reply(_turn(context, chat, text)))
                except WakelineError as error:
                    warn(str(error))
    left.set()


def _show_posts(context: Context, chat: Target, left: Event) -> None:
    """What wakes and jobs say there meanwhile."""
    seen = None
    while not left.wait(0 if seen is None else _LOOK_SECONDS):
        seen, first = seen or 0, seen is None
        with suppress(StoreUnavailable):
            for line in context.store.chats.transcript(context.profile.name, str(chat), last=20):
                if (
                    not first
                    and line.order > seen
                    and line.role != "user"
                    and (line.name or line.role == "job")
                ):
                    say(f"\n[{line.name or 'Wakeline'}] {line.text}")
                seen = max(seen, line.order)


@commands.command()
def event(
    name: Annotated[str, typer.Argument(help="What `event NAME` watchers wait for.")],
    payload: Annotated[str, typer.Argument(help="Any text, or - for standard input.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Raise an event for watchers."""
    if payload == "-":
        payload = decode(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES), "standard input")
    heard = incoming.raise_event(current(), name, payload, os.environ.get("WAKELINE_RUN_ID"))
    if as_json:
        print_json({"event": name, "watchers": heard})
    else:
        say(f"Watchers that heard {name}: {heard}.")
