"""`pulse ...`"""

from datetime import datetime
from typing import Annotated

import typer

from console.cli.cron_edit import print_changed, print_saved
from console.cli.job_view import print_jobs
from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, shown_time
from console.cli.scope import current
from wakeline.common.errors import BadInput
from wakeline.operations import jobs, wakes
from wakeline.operations.context import Context

commands = typer.Typer()
WakeArgument = Annotated[str, typer.Argument(metavar="ID", help="A wake's id or name.")]
ChatOption = Annotated[str | None, typer.Option("--chat", metavar="TARGET", help="Only this chat.")]
ChatArgument = Annotated[str | None, typer.Argument(metavar="TARGET", help="The chat; or use --chat.")]
UntilOption = Annotated[str | None, typer.Option(metavar="WHEN", help="'in 30d', a date, never, or done.")]


def _chat(context: Context, text: str | None) -> str | None:
    return None if text is None else str(wakes.one_chat(context, text))


@commands.command()
def add(
    when: Annotated[str, typer.Argument(help="A schedule or a watcher, such as 'in 2h' or 'file app.log'.")],
    note: Annotated[str, typer.Argument(help="What the agent is to do then.")],
    chat: Annotated[str, typer.Option(metavar="TARGET", help="Default: the home channel.")] = "origin",
    until: UntilOption = None,
    max_fires: Annotated[str | None, typer.Option(metavar="N")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    dedup: Annotated[
        str | None, typer.Option(metavar="RULE", help="A window (24h by default), or off.")
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="The conversation in Hermes or OpenClaw to continue.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a wake: one more turn in a chat. `cron create --note` has all of a job's flags."""
    context = current()
    entry = wakes.wake_entry(str(wakes.one_chat(context, chat)), when, note, until, max_fires)
    entry |= {"name": name, "dedup": dedup, "session": session}
    print_saved(context, wakes.add_wake(context, entry), as_json)


@commands.command("list")
def list_(chat: ChatOption = None, as_json: JsonFlag = False) -> None:
    """List wakes."""
    context = current()
    found = wakes.list_wakes(context, _chat(context, chat))
    if as_json:
        print_json([stored.public() for stored in found])
    elif found:
        print_jobs(found, context=context)
    else:
        say("There are no wakes yet. Try: wakeline pulse add 'in 2h' 'check the deploy' --chat TARGET")


@commands.command()
def pause(wake: WakeArgument, as_json: JsonFlag = False) -> None:
    """Pause a wake."""
    context = current()
    print_changed(jobs.set_paused(context, wakes.find_wake(context, wake, None).job.id, True), as_json)


@commands.command()
def resume(wake: WakeArgument, as_json: JsonFlag = False) -> None:
    """Resume a wake."""
    context = current()
    print_changed(jobs.set_paused(context, wakes.find_wake(context, wake, None).job.id, False), as_json)


@commands.command()
def renew(wake: WakeArgument, until: UntilOption = None, as_json: JsonFlag = False) -> None:
    """Give a wake a new lifetime."""
    context = current()
    print_saved(context, wakes.renew_wake(context, wakes.find_wake(context, wake, None), until), as_json)


@commands.command()
def cancel(wake: WakeArgument, as_json: JsonFlag = False) -> None:
    """Remove a wake, and its firings that wait."""
    context = current()
    print_changed(jobs.remove_job(context, wakes.find_wake(context, wake, None).job.id), as_json, "removed")


def _switch(text: str | None, off: bool, as_json: bool) -> None:
    context = current()
    chat = _chat(context, text)
    if chat is None:
        raise BadInput("wakes are turned off and on for one chat", "Name it.", field="--chat")
    state = wakes.set_off(context, chat, off)
    if as_json:
        print_json(vars(state))
    else:
        say(f"Wakes are {'off' if off else 'on'} in {state.chat}.")


@commands.command()
def off(target: ChatArgument = None, chat: ChatOption = None, as_json: JsonFlag = False) -> None:
    """Turn a chat's wakes off. Their firings are recorded as skipped."""
    _switch(target or chat, True, as_json)


@commands.command()
def on(target: ChatArgument = None, chat: ChatOption = None, as_json: JsonFlag = False) -> None:
    """Turn a chat's wakes on again."""
    _switch(target or chat, False, as_json)


@commands.command()
def ledger(
    wake: Annotated[str | None, typer.Argument(metavar="ID", help="Only this wake.")] = None,
    chat: ChatOption = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    as_json: JsonFlag = False,
) -> None:
    """Show each firing of a wake, newest first: what it found, and why it spoke or did not."""
    context = current()
    entries = wakes.ledger(
        context, _chat(context, chat), limit, wake and wakes.find_wake(context, wake, None).job.id
    )
    if as_json:
        print_json(entries)
        return
    columns = ("status", "outcome", "delivery", "reason", "summary")
    rows = [
        [
            shown_time(datetime.fromisoformat(e["scheduled_at"])),
            clipped(e["job_name"], 30),
            *(clipped(e[c], 80) for c in columns),
        ]
        for e in entries
    ]
    print_table(["TIME", "WAKE", *map(str.upper, columns)], rows, wrap=["WAKE", "REASON", "SUMMARY"])
