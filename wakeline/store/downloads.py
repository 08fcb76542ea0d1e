"""The turns whose files a bridge has yet to download from the chat's platform."""

import json
from collections.abc import Iterable, Mapping

from wakeline.model.files import RunFile
from wakeline.store.connection import Connection


class Downloads:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def take(self, held: Iterable[str], limit: int) -> list[str]:
        """Renews the leases on the turns in `held`, and leases up to `limit` more. Each is named `profile/run`."""
        return list(self._redis.call("take_downloads", held=list(held), limit=limit))

    def end(
        self, profile: str, run_id: str, received: Iterable[RunFile], not_received: Mapping[str, str]
    ) -> None:
        """Lets the turn start. `not_received` says, by a file's name, why it is missing."""
        self._redis.call(
            "end_download",
            profile=profile,
            id=run_id,
            received=json.dumps([file.model_dump() for file in received]),
            not_received=json.dumps(not_received),
        )
