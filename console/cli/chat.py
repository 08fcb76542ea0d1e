"""`wakeline chat`, a conversation with the agent in the terminal."""

import sys
from contextlib import suppress
from threading import Event, Thread
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import print_json, say, warn
from console.cli.question_view import wait_showing_questions
from console.cli.scope import current_context
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.model.chats import TranscriptLine
from wakeline.model.markers import is_marker
from wakeline.model.runs import Run
from wakeline.model.targets import Target, shown_target
from wakeline.operations import incoming, wakes
from wakeline.operations.context import Context
from wakeline.operations.status import missing_service_warnings

commands = typer.Typer()
_POLL_SECONDS = 0.5


def _take_turn(context: Context, chat: Target, text: str) -> Run:
    """Sends the text as the chat's user. Returns the run that answers it, once that has ended."""
    run_id = incoming.say(context, chat, text)
    return wait_showing_questions(context, run_id, asks=True, for_deliveries=False)


def _reply(run: Run) -> str:
    if run.status == "skipped":
        raise WakelineError(" ".join(run.notes))
    if run.status != "succeeded":
        raise WakelineError(run.reason or run.status)
    if is_marker(run.output):
        return "(no reply)"
    return run.output


@commands.command(epilog=examples("wakeline chat", "wakeline chat -m 'Which jobs failed today?'"))
def chat(
    target: Annotated[str, typer.Argument(help="The chat whose conversation to continue.")] = "local",
    message: Annotated[
        str | None,
        typer.Option(
            "--message", "-m", metavar="TEXT", help="Send this one message, print the reply, and end."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="With --message, print the turn's run.")] = False,
) -> None:
    """Talk to the agent from the terminal. You write as the chat's user, and replies are printed, not sent."""
    context = current_context()
    chat_target = wakes.one_chat(context, target)
    for warning in missing_service_warnings(context, "default", kinds=["worker"]):
        warn(warning)
    if message is None:
        _converse(context, chat_target)
        return
    run = _take_turn(context, chat_target, message)
    if not as_json:
        say(_reply(run))
        return
    print_json(run.public())
    if run.status != "succeeded":
        raise typer.Exit(1)


def _converse(context: Context, chat: Target) -> None:
    say(f"You are in {shown_target(str(chat))}. /help lists the commands, and Ctrl-D leaves.")
    stop = Event()
    Thread(target=_print_posts, args=(context, chat, stop), daemon=True).start()
    prompt = "> " if sys.stdin.isatty() else ""
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            text = input(prompt).strip()
            if not text:
                continue
            try:
                say(_reply(_take_turn(context, chat, text)))
            except WakelineError as error:
                warn(str(error))
    stop.set()


def _print_posts(context: Context, chat: Target, stop: Event) -> None:
    """Prints what wakes and jobs post in the chat from now on, until `stop` is set."""
    last_seen = max((line.order for line in _last_lines(context, chat)), default=0)
    while not stop.wait(_POLL_SECONDS):
        for line in _last_lines(context, chat):
            # A reply to the user has no name, and `_converse` has printed it already.
            is_post = line.role == "job" or (line.role != "user" and line.name)
            if is_post and line.order > last_seen:
                say(f"\n[{line.name or 'Wakeline'}] {line.text}")
            last_seen = max(last_seen, line.order)


def _last_lines(context: Context, chat: Target) -> list[TranscriptLine]:
    try:
        return context.store.chats.transcript(context.profile.name, str(chat), last=20)
    except StoreUnavailable:
        return []
