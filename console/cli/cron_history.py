"""`wakeline cron history` and `undo`: the commands that show a job's changes and take them back."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, shown_time, warn
from console.cli.scope import JobArgument, OptionalJob, current_context
from wakeline.common.errors import BadInput
from wakeline.model.differences import Difference
from wakeline.operations import job_history
from wakeline.operations.context import Context
from wakeline.operations.jobs import next_times
from wakeline.operations.undo import undo as undo_change

commands = typer.Typer()


@commands.command(epilog=examples("wakeline cron history disk", "wakeline cron history --removed"))
def history(
    job: OptionalJob = None,
    removed: Annotated[
        bool, typer.Option("--removed", help="List the removed jobs whose changes are still kept.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete the job's changes for good, with its old values.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show how a job has changed, and who changed it, newest first. For its runs, see `wakeline runs list`."""
    if removed and (job is not None or forget):
        raise BadInput("--removed lists all removed jobs", "Give it without a job and without --forget.")
    context = current_context()
    if removed:
        return _print_removed_jobs(context, as_json)
    if job is None:
        raise BadInput("no job was given", "Name a job, or give --removed.")
    job_id = job_history.id_with_history(context, job)
    if not forget:
        return _print_changes(context, job_id, as_json)
    count = job_history.forget_changes(context, job_id)
    if as_json:
        return print_json({"id": job_id, "forgotten": count})
    return say(f"The changes of job {job_id} are deleted ({count} in all).")


@commands.command(epilog=examples("wakeline cron undo disk", "wakeline cron undo disk --before 3"))
def undo(
    job: JobArgument,
    before: Annotated[
        int | None,
        typer.Option(metavar="N", help="Give the job the fields that it had before change N of its history."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Take back a job's last change, or its removal. Each further undo goes one change further back."""
    context = current_context()
    undone = undo_change(context, job_history.id_with_history(context, job), before=before)
    facts = undone.public(context)
    if as_json:
        print_json(facts)
    else:
        say(undone.summary)
        print_differences(undone.differences, undone.change.after is None)
        if upcoming := next_times(undone.stored, 1):
            say(f"Next: {shown_time(upcoming[0])}")
    for warning in facts["warnings"]:
        warn(warning)


def print_differences(differences: list[Difference], values_only: bool = False) -> None:
    """Prints a line for each field, or a diff for a text of several lines.

    `values_only` is for a job that is new or gone, and so has only one value for each field.
    """
    width = max((len(difference.field) for difference in differences), default=0)
    for difference in differences:
        if difference.has_lines:
            lines = difference.lines()
        elif values_only:
            lines = [difference.after or difference.before or ""]
        else:
            lines = [difference.in_one_line()]
        label = difference.field
        for line in lines:
            say(f"    {label.ljust(width)}  {line}".rstrip())
            label = ""


def _print_changes(context: Context, job_id: str, as_json: bool) -> None:
    changes = job_history.changes_of(context, job_id)
    if as_json:
        print_json([shown.public(context) for shown in changes])
        return
    zone = context.profile.usable_settings.zone
    for shown in changes:
        change = shown.change
        say(f"{change.number}  {shown_time(change.at.astimezone(zone))}  {shown.summary}")
        print_differences(shown.differences, change.before is None or change.after is None)
    if not changes:
        say(f"No change of job {job_id} is kept. Its next change will be.")
    elif len(changes) < changes[0].change.number:
        say("The changes with the missing numbers are no longer kept.")


def _print_removed_jobs(context: Context, as_json: bool) -> None:
    if as_json:
        print_json(job_history.removed_jobs(context))
        return
    zone = context.profile.usable_settings.zone
    rows = [
        [job.id, clipped(job.name, 40), shown_time(job.at.astimezone(zone)), str(job.by)]
        for job in context.store.job_changes.removed(context.profile.name)
    ]
    if rows:
        print_table(["ID", "NAME", "REMOVED", "BY"], rows, wrap=["NAME", "BY"])
    else:
        say("No removed job is kept.")
