"""`wakeline cron apply`, which makes the jobs match a file."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from console.cli.cron_files import read_job_file
from console.cli.cron_history import print_differences
from console.cli.help_text import examples
from console.cli.job_view import name_with_id, print_problems, print_url_hints
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import current_context
from wakeline.common.errors import BadInput

if TYPE_CHECKING:
    from wakeline.operations.applying import ApplyReport

commands = typer.Typer()
_HEADINGS = {"created": "+ create", "updated": "~ update", "removed": "- remove"}


@commands.command(
    epilog=examples("wakeline cron apply jobs.yaml --dry-run", "wakeline cron apply jobs.yaml --prune")
)
def apply(
    file: Annotated[str, typer.Argument(help="A Wakeline job file, or - for standard input.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, but make none.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the jobs that this file made and no longer has.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="What its jobs remember the file by. Default: its full path."
        ),
    ] = None,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Count the listed jobs that exist already as made by this file.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make the jobs match a file, and show each change. If an entry is broken, it changes nothing and exits 1."""
    from console.moving_in.importers.formats import own_entries
    from wakeline.operations.applying import apply_jobs

    if name is None and file == "-":
        raise BadInput(
            "standard input has no path to remember its jobs by", "Add --name, such as --name homelab."
        )
    context = current_context()
    text, where, path = read_job_file(file)
    if name is None:
        name = str(path)
    report = apply_jobs(
        context, own_entries(text, where), where, name, dry_run=dry_run, prune=prune, adopt=adopt
    )
    if as_json:
        print_json(report.public())
    else:
        _print_report(report)
        created = {job.id for job in report.jobs if job.change == "created"}
        if report.is_applied and created:
            stored = context.store.jobs.all(context.profile.name)
            print_url_hints(context, [each.job for each in stored if each.job.id in created])
    if report.failed:
        raise typer.Exit(1)


def _print_report(report: "ApplyReport") -> None:
    for job in report.jobs:
        if job.change in _HEADINGS:
            say(f"{_HEADINGS[job.change]} {name_with_id(job.name, job.id)}")
            print_differences(job.differences, values_only=job.change != "updated")
        elif job.change == "kept":
            say(f"! {name_with_id(job.name, job.id)} has left the file, and stays until you add --prune.")
    print_problems(report.problems)
    counts = Counter(job.change for job in report.jobs)
    summary = ", ".join(
        f"{counts[change]} {change}" for change in ("created", "updated", "removed", "unchanged")
    )
    if report.failed:
        say("Nothing was changed. Mend the errors, and apply the file again.")
    elif report.is_applied:
        say(f"Applied: {summary}.")
    else:
        say(f"Dry run, so nothing was changed. It would be: {summary}.")
