"""`wakeline runs list`, `show`, `download`, `cancel` and `retry`."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_json_list, say
from console.cli.run_view import print_run, print_runs, with_hold_times
from console.cli.scope import OptionalJob, current_context
from wakeline.common.errors import BadInput, NotFound
from wakeline.model.files import safe_name, unused_name
from wakeline.operations import alerts, runs
from wakeline.operations.files import find_file, open_file
from wakeline.operations.paging import PageQuery, in_full, run_page

commands = typer.Typer()
RunArgument = Annotated[str, typer.Argument(metavar="ID", help="A run's id.")]


@commands.command("list", epilog=examples("wakeline runs list disk --limit 5", "wakeline runs list --failed"))
def list_(
    job: OptionalJob = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many to list.")] = 20,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only those that failed, timed out or were lost.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List runs and skips, newest first."""
    context = current_context()
    if failed:
        page = run_page(context, PageQuery(limit), job, True)
        found = page.items
    else:
        found = runs.list_runs(context, job, limit)
    if as_json:
        print_json_list(in_full(context, found))
    elif found:
        print_runs(found)
    elif failed:
        say("No run has failed.")
    else:
        say("There are no runs yet. `wakeline cron run JOB` starts one now.")


@commands.command()
def show(run_id: RunArgument, as_json: JsonFlag = False) -> None:
    """Show a run: its output, and what became of its message."""
    context = current_context()
    run = runs.get_run(context, run_id)
    if as_json:
        print_json(run.public())
    else:
        print_run(with_hold_times(context, run))


@commands.command(
    epilog=examples("wakeline runs download ID", "wakeline runs download ID chart.png --to ~/Pictures")
)
def download(
    run_id: RunArgument,
    name: Annotated[str | None, typer.Argument(help="One of its files. Without it, all of them.")] = None,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to save them.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Save a run's files. None replaces a file that is there."""
    context = current_context()
    run = runs.get_run(context, run_id)
    wanted = run.all_files if name is None else (find_file(run, name),)
    if not wanted:
        raise NotFound(f"run {run.id} has no files")
    if not to.is_dir():
        raise BadInput(f"{to} is not a folder", "Make it, or name another.", field="--to")
    saved = []
    for file in wanted:
        path = to / unused_name(safe_name(file.name), set(os.listdir(to)))
        with open_file(context, run, file) as source, path.open("xb") as target:
            shutil.copyfileobj(source, target)
        saved.append(str(path))
        if not as_json:
            say(f"Saved {path}.")
    if as_json:
        print_json(saved)


@commands.command()
def cancel(run_id: RunArgument, as_json: JsonFlag = False) -> None:
    """Cancel a queued or running run. For a lost run, this lets its job run again."""
    run = runs.cancel_run(current_context(), run_id)
    if as_json:
        print_json(run.public())
    elif run.finished and run.status != "cancelled":
        say(f"Run {run.id} stays {run.status}, and no longer holds up its job.")
    elif run.status == "running":
        say(f"Run {run.id} is being stopped.")
    else:
        say(f"Run {run.id} is {run.status}.")


@commands.command()
def retry(run_id: RunArgument, as_json: JsonFlag = False) -> None:
    """Repeat a failed run, with its items or what its watcher saw."""
    context = current_context()
    run = alerts.retry(context, runs.get_run(context, run_id)).run
    if as_json:
        print_json(run.public())
    else:
        say(f"Run {run.id} is queued.")
