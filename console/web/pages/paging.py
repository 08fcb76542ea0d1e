"""Splits the dashboard's long lists into numbered pages."""

import math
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
    number: int  # from 1
    size: int  # items on a page
    total: int  # items in the whole list
    parameter: str  # the query parameter that holds the page's number

    @classmethod
    def of(cls, page_request: PageRequest, total: int, size: int, parameter: str = "page") -> "ListPage":
        """The page that the request asks for. A list may have shrunk, so a number past its end gives the last."""
        asked = page_request.query(parameter)
        number = int(asked) if re.fullmatch(r"[0-9]{1,9}", asked) else 1
        last = math.ceil(total / size)
        return cls(max(min(number, last), 1), size, total, parameter)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def last(self) -> int:
        return max(math.ceil(self.total / self.size), 1)

    def cut(self, items: Sequence[T]) -> Sequence[T]:
        """This page's part of the whole list."""
        return items[self.start : self.end]


def page_of_runs(
    page_request: PageRequest, index: RunIndex, size: int, job_id: str | None = None, parameter: str = "page"
) -> tuple[list[Run], ListPage]:
    queries = page_request.context.store.dashboard_queries
    total = queries.count_runs(page_request.profile, index, job_id)
    page = ListPage.of(page_request, total, size, parameter)
    return queries.runs(page_request.profile, index, page.start, size, job_id), page
