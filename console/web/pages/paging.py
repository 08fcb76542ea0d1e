"""One page of a long list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from console.web.pages.visit import Visit
from wakeline.model.runs import Run
from wakeline.store.dashboard_queries import RunIndex

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    number: int
    size: int
    total: int
    parameter: str

    @classmethod
    def of(cls, visit: Visit, total: int, size: int, parameter: str = "page") -> "Page":
        """A page past the end is the last one, since lists shrink while they are looked at."""
        asked = visit.query(parameter)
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
    visit: Visit, index: RunIndex, size: int, job_id: str | None = None, parameter: str = "page"
) -> tuple[list[Run], Page]:
    dashboard_queries = visit.context.store.dashboard_queries
    page = Page.of(visit, dashboard_queries.count_runs(visit.profile, index, job_id), size, parameter)
    return dashboard_queries.runs(visit.profile, index, page.start, size, job_id), page
