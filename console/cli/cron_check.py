"""`wakeline cron check`, which shows what a watcher sees now."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import JobArgument, current_context
from wakeline.config.home import command_for
from wakeline.model.watch_view import WatchView
from wakeline.operations import jobs, watch_views
from wakeline.operations.context import Context

commands = typer.Typer()
NoCheckFlag = Annotated[bool, typer.Option("--no-check", help="Do not wait to show what a watcher sees.")]
_LINES_AFTER_SAVING = 10


@commands.command(epilog=examples("wakeline cron check price"))
def check(job: JobArgument, as_json: JsonFlag = False) -> None:
    """Show what a watcher sees now. This changes no baseline, and fires nothing.

    The watcher's own worker looks. Exits 0 only if the watcher can see its subject.
    """
    context = current_context()
    view = watch_views.check_now(context, jobs.find_job(context, job).job)
    if as_json:
        print_json(view.model_dump(mode="json"))
    else:
        say(view.in_words())
    if view.status != "ok":
        raise typer.Exit(1)


def print_view_of_saved(context: Context, view: WatchView) -> None:
    say(f"\n{view.in_words(_LINES_AFTER_SAVING, with_verdict=False)}")
    say(f"To look again: {command_for(context.profile.name)} cron check {view.job_id}")
