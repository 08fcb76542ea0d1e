"""`wakeline status` and `wakeline doctor`, which report whether Wakeline works and what is wrong."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, print_table, say, shown_time
from console.cli.scope import current_context
from wakeline.audit.findings import as_paragraph, by_cause
from wakeline.config.home import command_for
from wakeline.operations.status import Status, read_status

commands = typer.Typer()


@commands.command()
def status(as_json: JsonFlag = False) -> None:
    """Show the services, the queues and anything that is wrong.

    Exits 0 only when a beat, a worker and a bridge are working.
    """
    found = read_status(current_context())
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        _print_status(found)
    if not found.ok:
        raise typer.Exit(1)


def _print_status(found: Status) -> None:
    if found.services:
        print_table(["SERVICE", "STATE", "ID", "PID", "VERSION", "RUNNING"], _service_rows(found))
        say()
    if found.queues:
        rows = ([queue.name, queue.backlog, queue.workers] for queue in found.queues)
        print_table(["QUEUE", "BACKLOG", "WORKERS"], rows)
        say()
    if found.redis:
        say(
            f"Profile {found.profile}. Jobs: {found.jobs}. Results that wait for the bridge: {found.undecided}."
        )
        say(f"Outbox: {found.outbox.waiting} waiting, {found.outbox.dead} dead.")
    if found.last_backup_at:
        say(f"Last backup: {shown_time(found.last_backup_at)}.")
    if found.questions:
        say(
            f"Runs that wait for your answer: {found.questions}. See `{command_for(found.profile)} runs questions`."
        )
    for warning in found.other_warnings:
        say(f"Warning: {warning}")
    for group in by_cause(found.audited):
        say(f"Finding: {as_paragraph(group)}")
    for problem in found.problems:
        say(f"Problem: {problem}")


def _service_rows(found: Status) -> Iterator[list[object]]:
    for service in found.services:
        running = f"{service.running} of {service.slots}" if service.slots else service.slots
        yield [service.kind, service.state, service.id, service.pid, service.version, running]


@commands.command()
def doctor(
    ask: Annotated[
        bool, typer.Option("--ask", help="Also send each model one small real request with a tool.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check everything that jobs depend on, and say how to mend it.

    It checks the settings, Redis, Docker, chats, the agent and each job. Exits 1 if a check fails.
    """
    from console.doctor.checks import examine

    # What a plugin prints as it loads must not spoil the output.
    with redirect_stdout(sys.stderr):
        results = examine(current_context(), ask=ask)
    ok = all(result.status != "failed" for result in results)
    if as_json:
        print_json({"ok": ok, "checks": [vars(result) for result in results]})
    else:
        rows = ([result.check, result.status, result.detail_with_fix()] for result in results)
        print_table(["CHECK", "RESULT", "DETAIL"], rows, wrap=["CHECK", "DETAIL"])
    if not ok:
        raise typer.Exit(1)
