"""`cron import` and `cron export`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from console.cli.approval import AllowHost, approves_host
from console.cli.job_view import print_jobs
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import current
from wakeline.common.documents import MAX_BYTES, decode
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.operations.imports import ImportProblem
from wakeline.operations.jobs import export_jobs
from wakeline.schedules import parse_zone

commands = typer.Typer()


@commands.command("import")
def import_(
    file: Annotated[
        str,
        typer.Argument(help="A Wakeline, Hermes or OpenClaw job file, a crontab, or - for standard input."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and show, but store nothing.")] = False,
    tz: Annotated[str | None, typer.Option(metavar="ZONE", help="For jobs that name no zone.")] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="wakeline, hermes, openclaw, crontab or system-crontab. Default: told by the content.",
        ),
    ] = None,
    allow_host: AllowHost = False,
    as_json: JsonFlag = False,
) -> None:
    """Create or update the jobs of a file. Exits 1 if an entry was refused; the others are imported."""
    from console.moving_in.importers.compose import check_visible
    from console.moving_in.importers.formats import NAMES, parse_format
    from console.moving_in.importers.importing import import_text

    context, path = current(), None if file == "-" else Path(file)
    zone, told = parse_zone(tz) if tz is not None else None, parse_format(form) if form is not None else None
    where = file if path else "standard input"
    if path:
        check_visible(Path(os.path.abspath(path)))
    text = read_text(path) if path else decode(sys.stdin.buffer.read(MAX_BYTES + 1), where)
    if text is None:
        raise BadInput(f"{path} does not exist", "Check the path, or create the file.")
    report = import_text(
        context,
        text,
        where,
        zone=zone,
        dry_run=dry_run,
        form=told,
        path=path and Path(os.path.abspath(path)),
        approve=lambda access: allow_host or (not dry_run and approves_host(access)),
    )
    if as_json:
        print_json(report.public())
    else:
        if report.applied:
            changes = ["dry run" if dry_run else applied.change for applied in report.applied]
            print_jobs([applied.stored for applied in report.applied], changes)
        say(f"Jobs {'read' if dry_run else 'imported'}: {len(report.applied)}, from {NAMES[report.format]}.")
        say(f"New jobs that name no zone use {report.zone}, {report.zone_source}.")
        print_problems(report.problems)
        running = any(a.change == "created" and a.stored.state == "scheduled" for a in report.applied)
        if running and report.format != "wakeline" and not dry_run:
            say("They now run here. Switch them off where they came from, or they run twice.")
    raise typer.Exit(1 if report.failed else 0)


def print_problems(problems: list[ImportProblem]) -> None:
    """What many jobs have in common is said once."""
    places: dict[tuple[str, str], list[str]] = {}
    for problem in problems:
        key = (problem.severity, problem.message)
        places.setdefault(key, []).append(problem.where)
    for (severity, message), found in sorted(places.items(), key=lambda item: item[0][0], reverse=True):
        if len(found) == 1:
            say(f"{severity.capitalize()}: {found[0]}: {message}")
        else:
            say("\n  ".join([f"{severity.capitalize()}: {message} This concerns:", *found]))


@commands.command()
def export(
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON in any case.")] = True,
) -> None:
    """Print all jobs as a file that `cron import` reads."""
    print_json(export_jobs(current()))
