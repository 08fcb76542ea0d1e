"""`status` and `doctor`."""

import sys
from contextlib import redirect_stdout

import typer

from console.cli.printing import JsonFlag, print_json, print_table, say
from console.cli.scope import current
from wakeline.audit.findings import as_paragraph, by_cause
from wakeline.operations.status import Status, read_status

commands = typer.Typer()


@commands.command()
def status(as_json: JsonFlag = False) -> None:
    """Show services, queues and the auditor's findings. Exits 0 only when a beat, a worker and a bridge are working."""
    found = read_status(current())
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        _print_status(found)
    raise typer.Exit(0 if found.ok else 1)


def _print_status(found: Status) -> None:
    if found.services:
        print_table(
            ["SERVICE", "STATE", "ID", "PID", "VERSION", "RUNNING"],
            (
                [s.kind, s.state, s.id, s.pid, s.version, s.slots and f"{s.running} of {s.slots}"]
                for s in found.services
            ),
        )
        say()
    if found.queues:
        print_table(["QUEUE", "BACKLOG", "WORKERS"], ([q.name, q.backlog, q.workers] for q in found.queues))
        say()
    if found.redis:
        say(
            f"Profile {found.profile}. Jobs: {found.jobs}. Results that wait for the bridge: {found.undecided}."
        )
        say(f"Outbox: {found.outbox.waiting} waiting, {found.outbox.dead} dead.")
    for warning in found.warnings:
        say(f"Warning: {warning}")
    for group in by_cause(found.audited):
        say(f"Finding: {as_paragraph(group)}")
    for problem in found.problems:
        say(f"Problem: {problem}")


@commands.command()
def doctor(as_json: JsonFlag = False) -> None:
    """Check settings, Redis, Docker, chats, the agent and each job, and say how to mend what is wrong."""
    from console.doctor.checks import examine

    # What a plugin prints as it loads must not spoil the output.
    with redirect_stdout(sys.stderr):
        findings = examine(current())
    ok = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"ok": ok, "checks": [vars(finding) for finding in findings]})
    else:
        rows = (
            [f.check, f.status, f"{f.detail.rstrip('.')}. {f.fix}" if f.fix else f.detail] for f in findings
        )
        print_table(["CHECK", "RESULT", "DETAIL"], rows, wrap=["CHECK", "DETAIL"])
    raise typer.Exit(0 if ok else 1)
