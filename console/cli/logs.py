"""`wakeline runs logs` and `wakeline runs search`."""

import re
import sys
from typing import Annotated, TextIO

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, printable, say, shown_time, warn
from console.cli.runs import RunArgument
from console.cli.scope import current_context
from wakeline.operations import runs
from wakeline.operations.following import json_line, kept_output
from wakeline.operations.log_lines import stamped
from wakeline.operations.searching import SearchQuery, search

commands = typer.Typer()
# With these a command redraws its progress line. They cannot reach beyond that line.
_REDRAWS = re.compile(r"(\r|\x1b\[[012]?K)")
_RUNS_NAMED = 5


@commands.command(epilog=examples("wakeline runs logs ID -f", "wakeline runs logs ID --times"))
def logs(
    run_id: RunArgument,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on until the run ends.")] = False,
    times: Annotated[
        bool,
        typer.Option(
            "--times", help="Start each line with its time and its stream, and print all to stdout."
        ),
    ] = False,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json",
            help="Print {stdout, stderr}, with the start and the end of each. "
            "With -f or --times, print all of the output, as one line of JSON for each piece.",
        ),
    ] = False,
) -> None:
    """Print all of a run's stdout and stderr."""
    context = current_context()
    if as_json and not (follow or times):
        print_json(kept_output(context, runs.get_run(context, run_id)))
        return
    pieces = (piece for piece in runs.run_output(context, run_id, follow=follow) if piece.text)
    if as_json:
        for piece in pieces:
            print(json_line(piece, times=times), end="", flush=True)
    elif times:
        for text in stamped(pieces):
            _write(text, sys.stdout)
    else:
        for piece in pieces:
            _write(piece.text, sys.stdout if piece.stream == "stdout" else sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    """A file or a pipe gets the output unchanged. A terminal gets no control codes but those of progress lines."""
    if stream.isatty():
        parts = _REDRAWS.split(text)
        parts[::2] = map(printable, parts[::2])
        text = "".join(parts)
    print(text, end="", file=stream, flush=True)


@commands.command(
    "search",
    epilog=examples("wakeline runs search 'permission denied'", "wakeline runs search ERROR --job backup"),
)
def search_(
    text: Annotated[
        str, typer.Argument(help="A part of a line, in upper or lower case. It is not a pattern.")
    ],
    job: Annotated[str | None, typer.Option("--job", metavar="JOB", help="Only this job's runs.")] = None,
    run_id: Annotated[str | None, typer.Option("--run", metavar="ID", help="Only this run.")] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only runs that failed, timed out or were lost.")
    ] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="How many lines to print.")
    ] = 100,
    as_json: JsonFlag = False,
) -> None:
    """Find lines in the output of runs, newest run first. Exits 1 if there is none."""
    found = search(current_context(), SearchQuery(text, job, run_id, failed, limit))
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        for match in found.matches:
            place = f"{match.stream}:{match.line}" if match.line else match.stream
            say(f"{match.run_id}  {match.job_name}  {shown_time(match.at)}  {place}  {match.text}")
        if not found.matches:
            print("No line holds that text.", file=sys.stderr)
        if found.more:
            warn(f"More than {limit:,} lines match. Raise --limit, or narrow the search with --job or --run.")
        if found.partly_searched:
            named = ", ".join(found.partly_searched[:_RUNS_NAMED])
            if len(found.partly_searched) > _RUNS_NAMED:
                named += f" and {len(found.partly_searched) - _RUNS_NAMED:,} more"
            warn(f"Only a part of these runs' output is kept, so the rest could not be searched: {named}.")
    if not found.matches:
        raise typer.Exit(1)
