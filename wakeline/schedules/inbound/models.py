"""The triggers `hook` and `ping`, as they are stored in a job. Their secret URL is not part of the job."""

from typing import Literal

from pydantic import ConfigDict

from wakeline.schedules.base import BaseSchedule


class Hook(BaseSchedule):
    """Each request to the job's URL is one run."""

    # If a newer version has stored an option, ignoring it could let in a request that it should keep out.
    model_config = ConfigDict(extra="forbid")

    kind: Literal["hook"] = "hook"
    secret: str | None = None  # always a variable's name, as ${NAME}
    json_path: str | None = None
    matching: str | None = None

    @property
    def in_words(self) -> str:
        words = "on each signed request" if self.secret else "on each request"
        if self.json_path:
            words += f" with '{self.json_path}'"
        if self.matching:
            words += f" matching '{self.matching}'"
        return words


class Ping(BaseSchedule):
    """Something elsewhere does the work, and reports to the job's URL."""

    kind: Literal["ping"] = "ping"
    expr: str | None = None  # the schedule that the work follows, in the form of a watcher's `checked`

    @property
    def in_words(self) -> str:
        return f"ping {self.expr or ''}".strip()


Inbound = Hook | Ping
