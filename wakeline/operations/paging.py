"""The lists, a page at a time. A cursor names the last item given, so a walk misses nothing that stays."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from wakeline.common.errors import BadInput
from wakeline.model.jobs import State, StoredJob
from wakeline.model.kinds import Kind
from wakeline.model.messages import Message
from wakeline.model.runs import FAILURES, Run
from wakeline.operations.context import Context
from wakeline.operations.runs import list_runs
from wakeline.store.index_pages import Index, IndexPosition, read_index_page

T = TypeVar("T")
_CURSOR = re.compile(r"([a-z_]+)\.([0-9]{1,16})\.([\w.-]{1,100})", re.ASCII)
_LATER_STRETCH = 200


@dataclass(frozen=True)
class Window:
    limit: int
    cursor: str | None = None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None  # the cursor of the next page, if there is one


def job_page(
    context: Context, window: Window, state: State | None, kind: Kind | None, chat: str | None = None
) -> Page[StoredJob]:
    """Oldest first."""
    store, profile = context.store, context.profile.name
    # Rows are read many times faster than jobs.
    rows = store.dashboard_queries.job_rows(profile) if state or kind else []
    unwanted = {row.id for row in rows if state not in (None, row.state) or kind not in (None, row.kind)}

    def load(ids: list[str]) -> dict[str, StoredJob]:
        found = store.jobs.get_many(profile, [name for name in ids if name not in unwanted])
        return {
            stored.job.id: stored
            for stored in found
            if state in (None, stored.state)
            and kind in (None, stored.job.kind)
            and chat in (None, stored.job.chat)
        }

    return _walk(context, window, ["jobs"], load)


def run_page(context: Context, window: Window, reference: str | None, failed: bool) -> Page[Run]:
    """Newest first."""
    if reference is None:
        return _runs(context, window, "failed_runs" if failed else "runs", lambda run: True)
    # That finds a removed job's history too.
    newest = list_runs(context, reference, 1)
    if not newest:
        return Page([], None)
    return _runs(
        context, window, "job_runs", lambda run: not failed or run.status in FAILURES, newest[0].job_id
    )


def firing_page(context: Context, window: Window, chat: str | None, wake_id: str | None) -> Page[Run]:
    """The runs of wakes, newest first."""
    return _runs(
        context, window, "job_runs" if wake_id else "ledger", lambda r: chat in (None, r.job.chat), wake_id
    )


def message_page(
    context: Context, window: Window, status: Literal["dead", "pending"] | None
) -> Page[Message]:
    """Dead ones, newest first; then waiting ones, in the order of sending."""

    def load(ids: list[str]) -> dict[str, Message]:
        found = {name: context.store.outbox.get(context.profile.name, name) for name in ids}
        return {name: message for name, message in found.items() if message}

    indexes: dict[str | None, list[Index]] = {
        "dead": ["dead"],
        "pending": ["outbox"],
        None: ["dead", "outbox"],
    }
    return _walk(context, window, indexes[status], load)


def _runs(
    context: Context, window: Window, index: Index, keep: Callable[[Run], bool], job_id: str | None = None
) -> Page[Run]:
    def load(ids: list[str]) -> dict[str, Run]:
        return {run.id: run for run in context.store.runs.get_many(context.profile.name, ids) if keep(run)}

    return _walk(context, window, [index], load, job_id)


def _walk(
    context: Context,
    window: Window,
    indexes: Sequence[Index],
    load: Callable[[list[str]], Mapping[str, T]],
    job_id: str | None = None,
) -> Page[T]:
    first, after = _start(window.cursor, indexes)
    owners = (context.profile.name, *filter(None, [job_id]))
    items: list[T] = []
    # One more than the page holds tells whether there is a next.
    size, cursor = window.limit + 1, None
    for index in indexes[first:]:
        while places := read_index_page(context.store.connection, index, owners, after, size):
            found = load([place.member for place in places])
            for place in places:
                if place.member in found:
                    if len(items) == window.limit:
                        return Page(items, cursor)
                    items.append(found[place.member])
                    cursor = f"{index}.{place.score}.{place.member}"
            after, size = places[-1], max(size, _LATER_STRETCH)
        after = None
    return Page(items, None)


def _start(cursor: str | None, indexes: Sequence[str]) -> tuple[int, IndexPosition | None]:
    if cursor is None:
        return 0, None
    found = _CURSOR.fullmatch(cursor)
    if not found or found[1] not in indexes:
        raise BadInput(
            "it is not a cursor of this list", "Follow the last page's Link header.", field="cursor"
        )
    return indexes.index(found[1]), IndexPosition(found[3], found[2])
