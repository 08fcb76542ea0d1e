"""Finds the lines of runs' output that hold a text, in the newest runs first. No log is ever whole in memory."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import Field

from wakeline.common.errors import BadInput
from wakeline.common.printable import without_terminal_codes
from wakeline.model.log_blocks import Stream
from wakeline.model.runs import Record, Run, Time
from wakeline.operations.context import Context
from wakeline.operations.log_reader import STREAMS, LogReader, Printed
from wakeline.operations.paging import PageQuery, run_page
from wakeline.operations.runs import get_run
from wakeline.runtime.output_files import with_output

MAX_TEXT = 1000
# Of a longer line, a match shows so many characters on either side of the text.
_AROUND = 200
# A line that grows longer than this is searched without waiting for its end.
_MAX_LINE = 64 * 1024
_RUNS_AT_A_TIME = 50


class Match(Record):
    run_id: str
    job_id: str
    job_name: str
    attempt: int
    stream: Stream
    line: int | None = Field(description="Its number in its stream, from 1. Null where the run has no log.")
    at: Time = Field(description="When it was printed. Where the run has no log, when the run started.")
    text: str


class Findings(Record):
    matches: list[Match]
    more: bool = Field(description="Whether more lines match than `limit`.")
    partly_searched: list[str] = Field(description="The runs of whose output a part is not kept.")
    # Where a search that has run out of time goes on.
    cursor: str | None = Field(default=None, exclude=True)


@dataclass(frozen=True)
class SearchQuery:
    text: str
    job: str | None = None
    run_id: str | None = None
    failed: bool = False
    limit: int = 100
    cursor: str | None = None


def search(context: Context, query: SearchQuery, seconds: float = float("inf")) -> Findings:
    """Upper and lower case count as the same. After `seconds`, it begins no further page of runs."""
    if not query.text.strip() or len(query.text) > MAX_TEXT or "\n" in query.text:
        fix = f"Give a part of one line, of at most {MAX_TEXT:,} characters."
        raise BadInput("it cannot be searched for", fix, field="text")
    if query.run_id and query.job:
        raise BadInput("a job and a run are both named", "Name only one of them.")
    deadline = time.monotonic() + seconds
    matches: list[Match] = []
    partly: list[str] = []
    cursor = query.cursor
    while True:
        ids, cursor = _next_runs(context, query, cursor)
        for run_id in ids:
            for run in context.store.runs.get_many(context.profile.name, [run_id]):
                for match in _matches_in(context, run, query.text, partly):
                    if len(matches) == query.limit:
                        return Findings(matches=matches, more=True, partly_searched=partly)
                    matches.append(match)
        if cursor is None or time.monotonic() > deadline:
            return Findings(matches=matches, more=False, partly_searched=partly, cursor=cursor)


def _next_runs(context: Context, query: SearchQuery, cursor: str | None) -> tuple[list[str], str | None]:
    if query.run_id:
        return [get_run(context, query.run_id).id], None
    page = run_page(context, PageQuery(_RUNS_AT_A_TIME, cursor), query.job, query.failed)
    return [run.id for run in page.items], page.next


def _matches_in(context: Context, run: Run, text: str, partly: list[str]) -> Iterator[Match]:
    """The matches in the logs of all attempts, and in what else the run holds. Adds to `partly`."""

    def match(line: Printed, number: int | None, attempt: int) -> Match:
        at = line.at or run.started_at or run.scheduled_at
        facts = {"run_id": run.id, "job_id": run.job_id, "job_name": run.job_name, "attempt": attempt}
        return Match.model_validate(
            facts | {"stream": line.stream, "line": number, "at": at, "text": line.text}
        )

    seen = set()
    has_whole_log = False
    for log in run.logs:
        reader = LogReader(context, run)
        for number, line in _matching_lines(reader.read(log), text):
            seen.add((log.attempt, line.stream, line.text))
            yield match(line, number, log.attempt)
        if (reader.fault or log.cut) and run.id not in partly:
            partly.append(run.id)
        if log == run.log and not reader.fault:
            has_whole_log = True
    for _, line in _matching_lines(_unlogged(context, run, has_whole_log, partly), text):
        if (run.attempt, line.stream, line.text) not in seen:
            yield match(line, None, run.attempt)


def _unlogged(context: Context, run: Run, has_whole_log: bool, partly: list[str]) -> Iterator[Printed]:
    """What the run has printed, unless its log has that, and its reply."""
    if has_whole_log and run.output == run.stdout:
        return
    if run.status == "running" and run.trigger != "ping":  # the body of a `/start` is in the result at once
        for _, attempt, chunk in context.store.runs.chunks(run.profile, run.id):
            if attempt == run.attempt:
                yield Printed(chunk.stream, chunk.text)
        return
    whole = with_output(context.profile, context.store, run)
    if not has_whole_log:
        if (whole.is_cut or whole.notes != run.notes) and run.id not in partly:
            partly.append(run.id)
        yield from (Printed("stdout", whole.stdout), Printed("stderr", whole.stderr))
    if whole.output != whole.stdout:
        yield Printed("stdout", f"\n{whole.output}")


def _matching_lines(pieces: Iterable[Printed], text: str) -> Iterator[tuple[int, Printed]]:
    """Each line that holds the text, with its number in its stream."""
    finders = {stream: _LineFinder(text) for stream in STREAMS}
    last = {stream: Printed(stream, "") for stream in STREAMS}
    for piece in pieces:
        last[piece.stream] = piece
        for number, line in finders[piece.stream].feed(piece.text):
            yield number, piece._replace(text=line)
    for stream, piece in last.items():
        for number, line in finders[stream].feed("\n"):
            yield number, piece._replace(text=line)


class _LineFinder:
    """Finds a text in one stream, which arrives in pieces that may end anywhere."""

    def __init__(self, text: str) -> None:
        self._lowered = text.lower()
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._unfinished = ""
        self._number = 1  # of the unfinished line
        self._last_found = 0

    def feed(self, text: str) -> Iterator[tuple[int, str]]:
        lines, ending, self._unfinished = (self._unfinished + text).rpartition("\n")
        lines += ending
        if len(self._unfinished) > _MAX_LINE:
            lines += self._unfinished
            self._unfinished = self._unfinished[-2 * MAX_TEXT :]
        first = self._number
        self._number += lines.count("\n")
        if "\x1b" in lines:
            lines = without_terminal_codes(lines)
        # This test is many times quicker than the pattern, and most pieces fail it.
        if self._lowered not in lines.lower():
            return
        for number, line in enumerate(lines.split("\n"), first):
            if number != self._last_found and self._pattern.search(line):
                self._last_found = number
                yield number, self._shown(line)

    def _shown(self, line: str) -> str:
        """The line around the text. Of a progress line, the last state that held the text."""
        states = line.split("\r")
        last = max(
            (i for i, state in enumerate(states) if self._pattern.search(state)), default=len(states) - 1
        )
        found = self._pattern.search(states[last])
        start, end = found.span() if found else (0, 0)
        before, after = states[last][:start], states[last][end:]
        if len(before) > _AROUND:
            before = f"…{before[-_AROUND:]}"
        if len(after) > _AROUND:
            after = f"{after[:_AROUND]}…"
        return before + states[last][start:end] + after
