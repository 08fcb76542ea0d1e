"""`wakeline cron create`, `update`, `pause`, `mute`, `remove` and the other commands that change a job."""

from typing import Annotated, Any

import typer

from console.cli.cron_check import NoCheckFlag, print_view_of_saved
from console.cli.help_text import examples
from console.cli.job_flags import JobFlagsCommand, entry_from, with_job_flags
from console.cli.job_view import print_job, print_jobs, state_in_words
from console.cli.printing import JsonFlag, print_json, say, shown_time, warn
from console.cli.scope import JobArgument, OptionalJob, current_context
from wakeline.common.errors import BadInput
from wakeline.config.home import command_for
from wakeline.model.jobs import StoredJob
from wakeline.model.kinds import USER_KINDS
from wakeline.operations import alerts, jobs, pauses, tags, watch_views
from wakeline.operations.chains import removal_warning
from wakeline.operations.context import Context
from wakeline.operations.receipts import receipt

commands = typer.Typer()
TagOption = Annotated[str | None, typer.Option("--tag", metavar="TAG", help="Each job that has this tag.")]


def print_saved(context: Context, stored: StoredJob, as_json: bool, check: bool = False) -> None:
    """Prints a job that was just saved, and warns of whatever would keep it from working."""
    view = watch_views.view_of_saved(context, stored) if check else None
    facts = receipt(context, stored, view)
    if as_json:
        print_json(facts)
    else:
        print_job(context, stored)
        if view:
            print_view_of_saved(context, view)
    for warning in facts["warnings"]:
        warn(warning)


@commands.command(
    cls=JobFlagsCommand,
    epilog=examples(
        "wakeline cron create 'every 1h' --name disk --command 'df -h /'",
        "wakeline cron create 'in 30m' --text 'Take the bread out' --deliver telegram",
        "wakeline cron create '0 9 * * 1-5' 'Summarise notes.md in three lines' --deliver telegram",
        "wakeline cron create 'event deployed' --name smoke --command 'make check' --retries 2",
    ),
)
@with_job_flags
def create(
    schedule: Annotated[str, typer.Argument(help="Such as 'every 2h', '0 9 * * 1-5' or 'in 30m'.")],
    prompt: Annotated[str | None, typer.Argument(help="What the agent should do.")] = None,
    job_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The job's id. Default: a random one.")
    ] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Create it paused.")] = False,
    no_check: NoCheckFlag = False,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Create a job, and show when it runs, where, and when it speaks."""
    context = current_context()
    field = _field_of_second_argument(flags["kind"])
    entry = entry_from(flags | {"schedule": schedule, "id": job_id, field: prompt or flags.get(field)})
    print_saved(context, jobs.create_job(context, entry, paused=paused), as_json, check=not no_check)


def _field_of_second_argument(kind: str | None) -> str:
    """The argument after the schedule is the prompt, or, with --kind, a message's text or a wake's note."""
    traits = USER_KINDS.get(kind or "")
    if traits and (traits.sends_fixed_text or traits.is_wake):
        return traits.fields[0]
    return "prompt"


@commands.command(
    cls=JobFlagsCommand,
    epilog=examples(
        "wakeline cron update disk --schedule 'every 6h' --timeout 30s",
        "wakeline cron update disk --unset timeout",
    ),
)
@with_job_flags
def update(
    job: JobArgument,
    schedule: Annotated[
        str | None, typer.Option("--schedule", metavar="WHEN", help="A new schedule.")
    ] = None,
    prompt: Annotated[str | None, typer.Option("--prompt", metavar="TEXT", help="A new prompt.")] = None,
    unset: Annotated[
        list[str] | None, typer.Option("--unset", metavar="FIELD", help="Put a field back to its default.")
    ] = None,
    no_check: NoCheckFlag = False,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Change some fields of a job. A run that is already due still happens."""
    context = current_context()
    changes = entry_from(flags | {"schedule": schedule, "prompt": prompt}, unset)
    if not changes:
        raise BadInput("nothing to change was given", "Add a flag, such as --schedule or --command.")
    print_saved(
        context, jobs.update_job(context, job, changes), as_json, check=bool(schedule) and not no_check
    )


def print_changed(stored: StoredJob, as_json: bool) -> None:
    """Prints a job's new state, and its next time if it has one."""
    if as_json:
        print_json(stored.public())
        return
    text = f"Job {stored.job.name} is {state_in_words(stored)}."
    upcoming = jobs.next_times(stored, 1)
    if upcoming:
        text += f" Next: {shown_time(upcoming[0])}"
    say(text)


def print_removed(stored: StoredJob, as_json: bool) -> None:
    if as_json:
        print_json(stored.public())
    else:
        say(f"Job {stored.job.name} is removed.")


@commands.command(
    epilog=examples("wakeline cron pause disk --until 2h", "wakeline cron pause --all --until 06:00")
)
def pause(
    job: OptionalJob = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Resume by itself then, such as 2h or 06:00.")
    ] = None,
    every_job: Annotated[bool, typer.Option("--all", help="Pause all jobs of the profile.")] = False,
    tag: TagOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Pause a job. Its queued runs are skipped, and a running one goes on."""
    _require_one_choice(job, every_job, tag)
    context = current_context()
    if job is not None:
        found = jobs.find_job(context, job).job
        end = pauses.read_pause_end(context, until, found.zone)
        print_changed(jobs.set_paused(context, found.id, True, end), as_json)
        return
    end = pauses.read_pause_end(context, until)
    if tag is not None:
        _print_tagged(context, tags.pause_tagged(context, tag, end), as_json, "scheduled")
        return
    held = pauses.pause_all(context, end)
    if as_json:
        print_json([stored.public() for stored in held])
    elif held:
        print_jobs(context, held)
        resume_command = f"`{command_for(context.profile.name)} cron resume --all`"
        if end:
            say(
                f"The pause of profile {context.profile.name} ends at {shown_time(end)}, or with {resume_command}."
            )
        else:
            say(f"The pause of profile {context.profile.name} lasts until you run {resume_command}.")
    else:
        say("No job is scheduled, so none was paused.")


@commands.command()
def resume(
    job: OptionalJob = None,
    every_job: Annotated[
        bool, typer.Option("--all", help="Resume the jobs that `cron pause --all` has paused, and no others.")
    ] = False,
    tag: TagOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Resume a paused job, from its next scheduled time."""
    _require_one_choice(job, every_job, tag)
    context = current_context()
    if job is not None:
        print_changed(jobs.set_paused(context, job, False), as_json)
        return
    if tag is not None:
        _print_tagged(context, tags.resume_tagged(context, tag), as_json, "paused")
        return
    released = pauses.resume_all(context)
    if as_json:
        print_json([stored.public() for stored in released])
    elif released:
        print_jobs(context, released)
    else:
        say("No job is paused by `cron pause --all`. Resume any other by its id.")


@commands.command(epilog=examples("wakeline cron mute disk", "wakeline cron mute disk --until 06:00"))
def mute(
    job: JobArgument,
    until: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="When the mute ends, such as 2h or 06:00. Default: in a day."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Hold back a job's alerts for a day. It goes on running, and its results are still sent."""
    print_changed(alerts.mute(current_context(), job, until), as_json)


@commands.command()
def unmute(job: JobArgument, as_json: JsonFlag = False) -> None:
    """End a job's mute now."""
    print_changed(alerts.unmute(current_context(), job), as_json)


def _require_one_choice(job: str | None, every_job: bool, tag: str | None) -> None:
    choices = {"a job": job is not None, "--all": every_job, "--tag": tag is not None}
    given = [name for name, is_given in choices.items() if is_given]
    if not given:
        raise BadInput("no job was given", "Name a job, or give --all or --tag.")
    if len(given) > 1:
        raise BadInput(f"both {given[0]} and {given[1]} were given", "Give one of them.")


def _print_tagged(context: Context, changed: list[StoredJob], as_json: bool, needed_state: str) -> None:
    if as_json:
        print_json([stored.public() for stored in changed])
    elif changed:
        print_jobs(context, changed)
    else:
        say(f"No job with this tag is {needed_state}, so none was changed.")


@commands.command()
def remove(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Remove a job and cancel its queued runs. For `retention.days`, `cron undo` can bring it back."""
    context = current_context()
    if not jobs.remove_unreadable_job(context, job):
        removed = jobs.remove_job(context, job)
        print_removed(removed, as_json)
        warning = removal_warning(context, removed.job.id)
        if warning:
            warn(warning)
    elif as_json:
        print_json({"id": job})
    else:
        say(f"Job {job}, which could not be read, is removed.")


@commands.command()
def repair(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Repair a job that is stuck. It rebuilds the job's indexes and frees a stale lock, and harms no healthy job."""
    stored = jobs.repair_job(current_context(), job)
    if as_json:
        print_json(stored.public() if stored else None)
    elif stored:
        print_changed(stored, as_json=False)
    else:
        say(f"The runs of {job} can go on.")
