"""`wakeline cron list`, `show`, `run` and `next`: the commands that change no job."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.job_view import print_job, print_jobs
from console.cli.printing import JsonFlag, print_json, say, warn
from console.cli.run_view import print_run
from console.cli.scope import JobArgument, current_context
from wakeline.config.home import command_for
from wakeline.operations import jobs, runs
from wakeline.operations.status import missing_service_warnings
from wakeline.operations.times import MAX_TIMES, times_of

commands = typer.Typer()


@commands.command("list")
def list_(as_json: JsonFlag = False) -> None:
    """List all jobs, paused and completed ones too."""
    context = current_context()
    found = jobs.list_jobs(context)
    if as_json:
        print_json([stored.public() for stored in found])
    elif found:
        print_jobs(context, found)
    else:
        say("There are no jobs yet. Try: wakeline cron create 'every 1h' --command 'df -h'")
    for error in jobs.unreadable_jobs(context, found):
        warn(str(error))
    for problem in context.store.jobs.file_state(context.profile.name).problems:
        warn(problem)


@commands.command()
def show(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Show one job."""
    context = current_context()
    stored = jobs.find_job(context, job)
    if as_json:
        print_json(stored.public())
    else:
        print_job(context, stored)


@commands.command(epilog=examples("wakeline cron run disk --wait"))
def run(
    job: JobArgument,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the run, print it, and exit 0 only if it succeeded.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a job now. This is an extra run, so its schedule does not move."""
    context = current_context()
    started = runs.run_now(context, job)
    for warning in missing_service_warnings(context, started.run.job.queue, kinds=["worker"]):
        warn(warning)
    if started.waiting:
        warn("The run waits for an earlier run of its job to end.")
    result = started.run
    if wait:
        result = runs.wait_for_run(context, result.id)
    if as_json:
        print_json(result.public())
    elif wait:
        print_run(result)
    else:
        say(
            f"Run {result.id} is queued. To follow it: {command_for(result.profile)} runs logs {result.id} -f"
        )
    if wait and result.status != "succeeded":
        raise typer.Exit(1)


@commands.command("next", epilog=examples("wakeline cron next '0 9 * * 1-5' --tz Europe/Berlin --count 3"))
def next_(
    schedule: Annotated[str, typer.Argument(help="Such as 'every 2h' or '0 9 * * 1-5'.")],
    tz: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The schedule's time zone. Default: the profile's.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="TIME", help="Show the times after this one. Default: now.")
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=MAX_TIMES, metavar="N", help="How many times to show.")
    ] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Show when a schedule would fire. Needs no Redis."""
    found = times_of(current_context(), schedule, tz, after, count)
    if as_json:
        print_json(found.times)
    else:
        say("\n".join(found.times) or "Each time that the machine has booted.")
    for warning in found.warnings:
        warn(warning)
