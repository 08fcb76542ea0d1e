"""Finds the runs whose output is to leave Redis, and replaces that output by excerpts."""

from collections.abc import Iterator, Mapping

from wakeline.model.files import RunFile
from wakeline.model.runs import Run
from wakeline.store.connection import Connection
from wakeline.store.keys import key

_STEP = 200


class LargeOutputs:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def find(self, profile: str) -> Iterator[None]:
        """Looks through all of a profile's runs. It yields after each step."""
        after = "0"
        while after:
            after = self._redis.call("find_large_outputs", profile=profile, after=after, step=_STEP)
            yield

    def waiting(self) -> Iterator[tuple[str, str]]:
        """The profile and the id of each such run."""
        with self._redis.client() as client:
            for member in client.sscan_iter(key("large_outputs"), count=_STEP):
                profile, _, run_id = member.partition("/")
                yield profile, run_id

    def replace(self, run: Run, file: RunFile, excerpts: Mapping[str, str]) -> None:
        self._redis.call(
            "move_output",
            profile=run.profile,
            run_id=run.id,
            status=run.status,
            file=file.model_dump_json(),
            excerpts=excerpts,
        )

    def leave(self, profile: str, run_id: str, status: str | None) -> None:
        """Takes a run off the list, unless its status is no longer this one."""
        self._redis.call("move_output", profile=profile, run_id=run_id, status=status)
