"""Commands that change a job."""

from typing import Annotated, Any

import typer

from console.cli.job_flags import entry_from, with_job_flags
from console.cli.job_view import print_job
from console.cli.printing import JsonFlag, print_json, say, shown_time, warn
from console.cli.scope import JobArgument, current
from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs
from wakeline.operations.context import Context
from wakeline.operations.receipts import receipt

commands = typer.Typer()


def print_saved(context: Context, stored: StoredJob, as_json: bool) -> None:
    facts = receipt(context, stored)
    if as_json:
        print_json(facts)
    else:
        print_job(context, stored)
    for warning in facts["warnings"]:
        warn(warning)


@commands.command()
@with_job_flags
def create(
    schedule: Annotated[str, typer.Argument(help="Such as 'every 2h', '0 9 * * 1-5' or 'in 30m'.")],
    prompt: Annotated[str | None, typer.Argument(help="What the agent should do.")] = None,
    job_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Default: a random one.")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Create it paused.")] = False,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Create a job, and show when it runs, where, and when it speaks."""
    context = current()
    words = {"message": "text", "wake": "note"}.get(flags["kind"], "prompt")
    entry = entry_from(flags | {"schedule": schedule, "id": job_id, words: prompt or flags.get(words)})
    print_saved(context, jobs.create_job(context, entry, paused=paused), as_json)


@commands.command()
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
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Change some fields of a job. A slot that it is owed still runs."""
    context, changes = current(), entry_from(flags | {"schedule": schedule, "prompt": prompt}, unset)
    if not changes:
        raise BadInput("nothing to change was given", "Add a flag, such as --schedule or --command.")
    print_saved(context, jobs.update_job(context, job, changes), as_json)


def print_changed(stored: StoredJob, as_json: bool, state: str | None = None) -> None:
    if as_json:
        print_json(stored.public())
    else:
        slot = "" if state else "".join(f" Next: {shown_time(slot)}" for slot in jobs.next_times(stored, 1))
        say(f"Job {stored.job.name} is {state or stored.state}.{slot}")


@commands.command()
def pause(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Stop a job's schedule, and skip its runs that have not started. A running one goes on."""
    print_changed(jobs.set_paused(current(), job, True), as_json)


@commands.command()
def resume(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Go on from a job's next slot."""
    print_changed(jobs.set_paused(current(), job, False), as_json)


@commands.command()
def remove(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Remove a job and cancel its queued runs. Its history stays until retention takes it."""
    context = current()
    if not jobs.remove_unreadable_job(context, job):
        print_changed(jobs.remove_job(context, job), as_json, "removed")
    elif as_json:
        print_json({"id": job})
    else:
        say(f"Job {job}, which could not be read, is removed.")


@commands.command()
def repair(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Put a job back into Wakeline's indexes, and free a lock that no run holds. It harms no healthy job."""
    stored = jobs.repair_job(current(), job)
    if as_json:
        print_json(stored and stored.public())
    elif stored:
        print_changed(stored, as_json=False)
    else:
        say(f"The runs of {job} can go on.")
