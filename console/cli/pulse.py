"""The commands of `wakeline pulse`, which manage wakes. A wake is a job in which the agent takes a turn in a chat."""

from datetime import datetime
from typing import Annotated

import typer

from console.cli.cron_edit import print_changed, print_removed, print_saved
from console.cli.help_text import examples
from console.cli.job_view import print_jobs
from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, shown_time
from console.cli.scope import current_context
from wakeline.common.errors import BadInput
from wakeline.operations import jobs, pauses, wakes
from wakeline.operations.context import Context

commands = typer.Typer()
WakeArgument = Annotated[str, typer.Argument(metavar="ID", help="A wake's id or name.")]
ChatOption = Annotated[str | None, typer.Option("--chat", metavar="TARGET", help="Only this chat.")]
ChatArgument = Annotated[str | None, typer.Argument(metavar="TARGET", help="The chat; or use --chat.")]
UntilOption = Annotated[
    str | None, typer.Option(metavar="WHEN", help="When the wake ends: 'in 30d', a date, never, or done.")
]
PauseEndOption = Annotated[
    str | None,
    typer.Option(
        "--until", metavar="WHEN", help="End this by itself: after 2h, at 06:00, or at a date and time."
    ),
]


def _resolve_chat(context: Context, text: str | None) -> str | None:
    if text is None:
        return None
    return str(wakes.one_chat(context, text))


def _wake_id(context: Context, reference: str) -> str:
    return wakes.find_wake(context, reference, None).job.id


@commands.command(epilog=examples("wakeline pulse add 'in 2h' 'Ask how the deploy went' --chat telegram"))
def add(
    when: Annotated[str, typer.Argument(help="A schedule or a watcher, such as 'in 2h' or 'file app.log'.")],
    note: Annotated[str, typer.Argument(help="What the agent is to do then.")],
    chat: Annotated[
        str, typer.Option(metavar="TARGET", help="The chat to speak in. Default: the home channel.")
    ] = "origin",
    until: UntilOption = None,
    max_fires: Annotated[
        str | None, typer.Option(metavar="N", help="End the wake after this many firings.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What lists call the wake.")] = None,
    dedup: Annotated[
        str | None,
        typer.Option(
            metavar="RULE", help="Hold back repeated messages for this long (24h by default), or off."
        ),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="The conversation in Hermes or OpenClaw to continue.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a wake, in which the agent takes a turn in a chat. For more flags, use `cron create --note`."""
    context = current_context()
    entry = wakes.wake_entry(str(wakes.one_chat(context, chat)), when, note, until, max_fires)
    entry |= {"name": name, "dedup": dedup, "session": session}
    print_saved(context, wakes.add_wake(context, entry), as_json, check=True)


@commands.command("list")
def list_(chat: ChatOption = None, as_json: JsonFlag = False) -> None:
    """List wakes."""
    context = current_context()
    found = wakes.list_wakes(context, _resolve_chat(context, chat))
    if as_json:
        print_json([stored.public() for stored in found])
    elif found:
        print_jobs(context, found)
    else:
        say("There are no wakes yet. Try: wakeline pulse add 'in 2h' 'check the deploy' --chat TARGET")


@commands.command()
def pause(wake: WakeArgument, until: PauseEndOption = None, as_json: JsonFlag = False) -> None:
    """Pause a wake."""
    context = current_context()
    job = wakes.find_wake(context, wake, None).job
    end = pauses.read_pause_end(context, until, job.zone)
    print_changed(jobs.set_paused(context, job.id, True, end), as_json)


@commands.command()
def resume(wake: WakeArgument, as_json: JsonFlag = False) -> None:
    """Resume a wake."""
    context = current_context()
    print_changed(jobs.set_paused(context, _wake_id(context, wake), False), as_json)


@commands.command()
def renew(wake: WakeArgument, until: UntilOption = None, as_json: JsonFlag = False) -> None:
    """Give a wake a new lifetime."""
    context = current_context()
    print_saved(context, wakes.renew_wake(context, wakes.find_wake(context, wake, None), until), as_json)


@commands.command()
def cancel(wake: WakeArgument, as_json: JsonFlag = False) -> None:
    """Remove a wake, and cancel its queued runs."""
    context = current_context()
    print_removed(jobs.remove_job(context, _wake_id(context, wake)), as_json)


def _set_wakes_off(text: str | None, off: bool, as_json: bool, until: str | None = None) -> None:
    context = current_context()
    chat = _resolve_chat(context, text)
    if chat is None:
        raise BadInput("wakes are turned off and on for one chat", "Name it.", field="--chat")
    state = wakes.set_off(context, chat, off, pauses.read_pause_end(context, until))
    if as_json:
        print_json(state.public())
    elif state.off_until:
        say(f"Wakes are off in {state.chat} until {shown_time(state.off_until)}.")
    else:
        position = "off" if off else "on"
        say(f"Wakes are {position} in {state.chat}.")


@commands.command(epilog=examples("wakeline pulse off telegram --until 2h"))
def off(
    target: ChatArgument = None,
    chat: ChatOption = None,
    until: PauseEndOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn a chat's wakes off. Their firings are recorded as skipped."""
    _set_wakes_off(target or chat, True, as_json, until)


@commands.command()
def on(target: ChatArgument = None, chat: ChatOption = None, as_json: JsonFlag = False) -> None:
    """Turn a chat's wakes on again."""
    _set_wakes_off(target or chat, False, as_json)


@commands.command()
def ledger(
    wake: Annotated[str | None, typer.Argument(metavar="ID", help="Only this wake.")] = None,
    chat: ChatOption = None,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How many firings to show.")
    ] = 50,
    as_json: JsonFlag = False,
) -> None:
    """Show each firing of a wake, newest first: what it found, and why it spoke or did not."""
    context = current_context()
    chat_name = _resolve_chat(context, chat)
    wake_id = _wake_id(context, wake) if wake else wake
    entries = wakes.ledger(context, chat_name, limit, wake_id)
    if as_json:
        print_json(entries)
        return
    columns = ("status", "outcome", "delivery", "reason", "summary")
    rows = []
    for entry in entries:
        time = shown_time(datetime.fromisoformat(entry["scheduled_at"]))
        details = [clipped(entry[column], 80) for column in columns]
        rows.append([time, clipped(entry["job_name"], 30), *details])
    print_table(["TIME", "WAKE", *map(str.upper, columns)], rows, wrap=["WAKE", "REASON", "SUMMARY"])
