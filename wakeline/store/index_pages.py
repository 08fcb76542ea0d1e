"""Reads an index in pages. Each page starts after a given member, so changes to the index do not shift the pages."""

from typing import Literal, NamedTuple

from wakeline.store.connection import Connection, pairs_of
from wakeline.store.keys import key

Index = Literal["jobs", "runs", "job_runs", "failed_runs", "ledger", "dead", "outbox"]
_OLDEST_FIRST = ("jobs", "outbox")


class IndexPosition(NamedTuple):
    member: str
    score: str


def read_index_page(
    connection: Connection, index: Index, owners: tuple[str, ...], after: IndexPosition | None, limit: int
) -> list[IndexPosition]:
    """Reads one page of an index. `owners` fill in its key: the profile and, for `job_runs`, the job."""
    flat = list(
        connection.call(
            "read_index_page",
            index=key(index, *owners),
            newest_first=index not in _OLDEST_FIRST,
            after=after._asdict() if after else None,
            limit=limit,
        )
    )
    return [IndexPosition(member, score) for member, score in pairs_of(flat)]
