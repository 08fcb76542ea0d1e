"""`wakeline cron list`, `show`, `run`, `retry`, `try` and `next`: the commands that change no job."""

import shlex
import sys
from typing import Annotated

import typer

from console import try_words
from console.cli.help_text import examples
from console.cli.job_view import print_job, print_jobs
from console.cli.printing import JsonFlag, print_json, say, warn
from console.cli.question_view import wait_showing_questions
from console.cli.run_view import print_run
from console.cli.scope import JobArgument, current_context
from wakeline.config.home import command_for
from wakeline.model.heartbeats import ServiceKind
from wakeline.model.params import values_from_words
from wakeline.model.runs import Run
from wakeline.operations import alerts, jobs, runs, tags, tries
from wakeline.operations.context import Context
from wakeline.operations.status import missing_service_warnings
from wakeline.operations.times import MAX_TIMES, times_of

commands = typer.Typer()
ParamFlags = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME=VALUE", help="A value for one of the job's `params`. Repeatable."),
]


@commands.command("list")
def list_(
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only the jobs with this tag.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List all jobs, paused and completed ones too."""
    context = current_context()
    every_job = jobs.list_jobs(context)
    found = tags.with_tag(context, every_job, tag)
    if as_json:
        print_json([stored.public() for stored in found])
    elif found:
        print_jobs(context, found)
    else:
        say("There are no jobs yet. Try: wakeline cron create 'every 1h' --command 'df -h'")
    for error in jobs.unreadable_jobs(context, every_job):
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
    params: ParamFlags = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a job now. This is an extra run, so its schedule does not move."""
    context = current_context()
    started = runs.run_now(context, job, params=values_from_words(params or ()))
    _warn_of_waits(context, started, ["worker"])
    result = started.run
    if wait:
        result = wait_showing_questions(context, result.id, asks=False)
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


@commands.command()
def retry(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Repeat each run whose items are still to be done, or else the last failed run."""
    started = [each.run for each in alerts.retry_job(current_context(), job)]
    if as_json:
        print_json([run.public() for run in started])
    else:
        say("\n".join(f"Run {run.id} is queued, and repeats run {run.retry_of}." for run in started))


def _warn_of_waits(context: Context, started: runs.StartedRun, services: list[ServiceKind]) -> None:
    for warning in missing_service_warnings(context, started.run.job.queue, kinds=services):
        warn(warning)
    if started.waiting:
        warn("The run waits for an earlier run of its job to end.")


@commands.command(
    "try",
    epilog=examples(
        "wakeline cron try briefing",
        "wakeline cron try briefing --prompt 'Summarise notes.md in one line'",
        "wakeline cron try errors --change 'ERROR: disk full'",
    ),
)
def try_(
    job: JobArgument,
    prompt: Annotated[
        str | None, typer.Option("--prompt", metavar="TEXT", help="Use this prompt, for this try only.")
    ] = None,
    change: Annotated[
        str | None,
        typer.Option("--change", metavar="TEXT", help="Act as if the job's watcher had seen this."),
    ] = None,
    params: ParamFlags = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a job once without sending anything, and show what it would send and cost.

    Its commands and tools really run, and it counts against budgets. Exits 0 only if the run succeeded.
    """
    context = current_context()
    started = tries.start_try(context, job, prompt, change, values_from_words(params or ()))
    try:
        print(try_words.WHAT_IS_REAL, file=sys.stderr)
        _warn_of_waits(context, started, ["worker", "bridge"])
        result = wait_showing_questions(context, started.run.id, asks=True)
    except KeyboardInterrupt:
        # Otherwise its commands might start long after the user has given up.
        if context.store.runs.cancel(context.profile.name, started.run.id):
            warn("The try is cancelled.")
        raise
    if as_json:
        print_json(result.public())
    else:
        print_run(result)
        _print_next_step(context, result)
    if result.status != "succeeded":
        raise typer.Exit(1)


def _print_next_step(context: Context, run: Run) -> None:
    stored = context.store.jobs.get(run.profile, run.job_id)
    if stored is None or run.status != "succeeded":
        return
    cron, steps = f"{command_for(run.profile)} cron", []
    if run.try_prompt is not None and stored.source:
        steps.append(f"To keep this prompt, put it into {stored.source}.")
    elif run.try_prompt is not None:
        flag = f"--{run.job.traits.fields[0]}={shlex.quote(run.try_prompt)}"
        steps.append(f"To keep this prompt: {cron} update {run.job_id} {flag}")
    if stored.state == "paused":
        steps.append(f"The job is paused. To go live: {cron} resume {run.job_id}")
    if steps:
        say("\n" + "\n".join(steps))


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
