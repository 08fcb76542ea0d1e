"""Lists jobs, runs and messages a page at a time.

A cursor names the last item that was returned. So a client that follows the cursors misses no item, even if others
are added or removed meanwhile.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from wakeline.common.errors import BadInput
from wakeline.model.jobs import State, StoredJob
from wakeline.model.kinds import Kind
from wakeline.model.messages import Message
from wakeline.model.runs import FAILURES, Run
from wakeline.operations.context import Context
from wakeline.operations.runs import list_runs
from wakeline.operations.status import with_unserved_reasons
from wakeline.runtime.output_files import with_output
from wakeline.store.index_pages import Index, IndexPosition, read_index_page

T = TypeVar("T")
# The index's name, then the score and the id of the last item.
_CURSOR = re.compile(r"([a-z_]+)\.([0-9]{1,16})\.([\w.-]{1,100})", re.ASCII)
# How many ids to read at a time, once a filter has left the first read short of a page.
_LATER_READ_SIZE = 200
_FULL_READ_SIZE = 10


@dataclass(frozen=True)
class PageQuery:
    """Which page is asked for."""

    limit: int
    cursor: str | None = None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None  # the cursor of the next page, if there is one


def job_page(
    context: Context,
    window: PageQuery,
    state: State | None,
    kind: Kind | None,
    chat: str | None = None,
    tag: str | None = None,
) -> Page[StoredJob]:
    """A page of jobs, oldest first. A filter that is None lets every job through."""
    store, profile = context.store, context.profile.name
    unwanted = set()
    if state or kind or tag:
        # Rows are read many times faster than jobs, so they rule out most jobs before any is loaded.
        for row in store.dashboard_queries.job_rows(profile):
            if state not in (None, row.state) or kind not in (None, row.kind) or tag not in (None, *row.tags):
                unwanted.add(row.id)

    def load(ids: list[str]) -> dict[str, StoredJob]:
        found = store.jobs.get_many(profile, [name for name in ids if name not in unwanted])
        return {
            stored.job.id: stored
            for stored in found
            if state in (None, stored.state)
            and kind in (None, stored.job.kind)
            and chat in (None, stored.job.chat)
        }

    return _read_page(context, window, ["jobs"], load)


def run_page(context: Context, window: PageQuery, reference: str | None, failed: bool) -> Page[Run]:
    """A page of the runs of one job or of all, newest first. With `failed`, only the failures.

    They have only the fields that a list shows. `in_full` reads the rest.
    """
    if reference is None:
        index: Index = "failed_runs" if failed else "runs"
        return _runs(context, window, index, context.store.dashboard_queries.listed, lambda run: True)
    # The job's id is taken from its newest run, because a removed job still has its history.
    newest = list_runs(context, reference, 1)
    if not newest:
        return Page([], None)

    def keep(run: Run) -> bool:
        return not failed or run.status in FAILURES

    return _runs(context, window, "job_runs", context.store.dashboard_queries.listed, keep, newest[0].job_id)


def in_full(context: Context, listed: Sequence[Run], *, output: bool = True) -> Iterator[dict[str, Any]]:
    """The public fields of listed runs. Only a few runs are in memory at a time. One that has gone is left out."""
    for start in range(0, len(listed), _FULL_READ_SIZE):
        ids = [run.id for run in listed[start : start + _FULL_READ_SIZE]]
        for run in with_unserved_reasons(context, context.store.runs.get_many(context.profile.name, ids)):
            if output:
                yield with_output(context.profile, context.store, run).public()
            else:
                yield run.model_dump(mode="json", exclude={"stdout", "stderr", "output"})


def firing_page(context: Context, window: PageQuery, chat: str | None, wake_id: str | None) -> Page[Run]:
    """The runs of wakes, newest first."""
    index: Index = "job_runs" if wake_id else "ledger"
    return _runs(
        context, window, index, context.store.runs.get_many, lambda run: chat in (None, run.job.chat), wake_id
    )


def message_page(
    context: Context, window: PageQuery, status: Literal["dead", "pending"] | None
) -> Page[Message]:
    """A page of the outbox: dead messages, newest first, and then waiting ones, in the order of sending."""

    def load(ids: list[str]) -> dict[str, Message]:
        found = {name: context.store.outbox.get(context.profile.name, name) for name in ids}
        return {name: message for name, message in found.items() if message}

    indexes: dict[str | None, list[Index]] = {
        "dead": ["dead"],
        "pending": ["outbox"],
        None: ["dead", "outbox"],
    }
    return _read_page(context, window, indexes[status], load)


def _runs(
    context: Context,
    window: PageQuery,
    index: Index,
    read: Callable[[str, list[str]], list[Run]],
    keep: Callable[[Run], bool],
    job_id: str | None = None,
) -> Page[Run]:
    def load(ids: list[str]) -> dict[str, Run]:
        return {run.id: run for run in read(context.profile.name, ids) if keep(run)}

    return _read_page(context, window, [index], load, job_id)


def _read_page(
    context: Context,
    window: PageQuery,
    indexes: Sequence[Index],
    load: Callable[[list[str]], Mapping[str, T]],
    job_id: str | None = None,
) -> Page[T]:
    """Reads the indexes in turn until the page is full. `load` returns the items that are wanted, by id."""
    first, after = _read_cursor(window.cursor, indexes)
    owners = (context.profile.name, *filter(None, [job_id]))
    items: list[T] = []
    # Read one item more than the page holds, to learn whether there is a next page.
    size, cursor = window.limit + 1, None
    for index in indexes[first:]:
        while positions := read_index_page(context.store.connection, index, owners, after, size):
            found = load([position.member for position in positions])
            for position in positions:
                if position.member in found:
                    if len(items) == window.limit:
                        return Page(items, cursor)
                    items.append(found[position.member])
                    cursor = f"{index}.{position.score}.{position.member}"
            after, size = positions[-1], max(size, _LATER_READ_SIZE)
        after = None
    return Page(items, None)


def _read_cursor(cursor: str | None, indexes: Sequence[str]) -> tuple[int, IndexPosition | None]:
    """The number of the index to start in, and the position in it to start after."""
    if cursor is None:
        return 0, None
    found = _CURSOR.fullmatch(cursor)
    if not found or found[1] not in indexes:
        raise BadInput(
            "it is not a cursor of this list", "Follow the last page's Link header.", field="cursor"
        )
    return indexes.index(found[1]), IndexPosition(found[3], found[2])
