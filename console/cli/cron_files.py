"""`wakeline cron import` and `cron export`, which read jobs from a file and write them out as one."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from console.cli.confirming import AllowHost, approves_host
from console.cli.help_text import examples
from console.cli.job_view import print_changes, print_problems, print_url_hints
from console.cli.printing import JsonFlag, print_json, say, warn
from console.cli.scope import current_context
from wakeline.common.documents import MAX_BYTES, decode
from wakeline.common.documents.files import read_bytes
from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations.jobs import export_jobs
from wakeline.schedules import parse_zone

if TYPE_CHECKING:
    from console.moving_in.importers.importing import FileImportReport

commands = typer.Typer()


@commands.command(
    "import", epilog=examples("wakeline cron import jobs.yaml --dry-run", "wakeline cron import jobs.yaml")
)
def import_(
    file: Annotated[
        str,
        typer.Argument(
            help="A Wakeline, Hermes, OpenClaw or Ofelia job file, a crontab, or - for standard input."
        ),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be created or updated, but store nothing.")
    ] = False,
    tz: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The time zone of jobs that name none.")
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="wakeline, hermes, openclaw, ofelia, crontab or system-crontab. Default: detected from the content.",
        ),
    ] = None,
    allow_host: AllowHost = False,
    as_json: JsonFlag = False,
) -> None:
    """Create or update the jobs of a file. Exits 1 if an entry was refused; the others are imported."""
    from console.moving_in.importers.formats import parse_format
    from console.moving_in.importers.importing import import_text

    context = current_context()
    zone = None if tz is None else parse_zone(tz)
    file_format = None if format_name is None else parse_format(format_name)
    text, where, path = read_job_file(file)
    approve = partial(approves_host, allow_host=allow_host, dry_run=dry_run)
    report = import_text(
        context, text, where, zone=zone, dry_run=dry_run, form=file_format, path=path, approve=approve
    )
    if as_json:
        print_json(report.public())
    else:
        _print_report(report, dry_run)
        if not dry_run:
            print_url_hints(context, [each.stored.job for each in report.applied if each.change == "created"])
    if dry_run and not report.compares:
        warn("Wakeline is not running, so each job is shown as if it were new.")
    if report.failed:
        raise typer.Exit(1)


def read_job_file(file: str) -> tuple[str, str, Path | None]:
    """The text of a file or of standard input, what messages call it, and the file's full path."""
    from console.moving_in.importers.compose import check_visible
    from console.moving_in.importers.crontab_lines import with_plain_comments

    if file == "-":
        given = sys.stdin.buffer.read(MAX_BYTES + 1)
        return decode(with_plain_comments(given), "standard input"), "standard input", None
    path = Path(os.path.abspath(file))
    check_visible(path)
    data = read_bytes(Path(file))
    if data is None:
        raise BadInput(f"{file} does not exist", "Check the path, or create the file.")
    return decode(with_plain_comments(data), file), file, path


def _print_report(report: "FileImportReport", dry_run: bool) -> None:
    from console.moving_in.importers.formats import FORMAT_DESCRIPTIONS

    changes: list[tuple[StoredJob, str]] = [(applied.stored, applied.change) for applied in report.applied]
    verb = "read" if dry_run else "imported"
    if changes:
        print_changes(changes)
    say(f"Jobs {verb}: {len(changes)}, from {FORMAT_DESCRIPTIONS[report.format]}.")
    say(f"New jobs that name no zone use {report.zone}, {report.zone_source}.")
    print_problems(report.problems)
    any_started = any(change == "created" and stored.state == "scheduled" for stored, change in changes)
    if dry_run:
        say("This was a dry run, so nothing was stored.")
    elif any_started and report.format != "wakeline":
        say("They now run here. Switch them off where they came from, or they run twice.")


@commands.command()
def export(
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON in any case.")] = True,
) -> None:
    """Print all jobs as a file that `cron import` reads."""
    print_json(export_jobs(current_context()))
