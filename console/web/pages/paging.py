"""One page of a long list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from console.web.pages.page_request import PageRequest
from wakeline.model.runs import Run
from wakeline.store.dashboard_queries import RunIndex

T = TypeVar("T")


@dataclass(frozen=True)
class ListPage:
    number: int
    size: int
    total: int
    parameter: str

    @classmethod
    def of(cls, page_request: PageRequest, total: int, size: int, parameter: str = "page") -> "ListPage":
        """A page past the end is the last one, since lists shrink while they are looked at."""
        asked = page_request.query(parameter)
        number = int(asked) if re.fullmatch(r"[0-9]{1,9}", asked) else 1
        return cls(max(min(number, -(-total // size)), 1), size, total, parameter)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    def cut(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.start : self.end]


def page_of_runs(
    page_request: PageRequest, index: RunIndex, size: int, job_id: str | None = None, parameter: str = "page"
) -> tuple[list[Run], ListPage]:
    dashboard_queries = page_request.context.store.dashboard_queries
    page = ListPage.of(
        page_request, dashboard_queries.count_runs(page_request.profile, index, job_id), size, parameter
    )
    return dashboard_queries.runs(page_request.profile, index, page.start, size, job_id), page
