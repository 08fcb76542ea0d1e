"""The baseline of a watcher of items: for each source, its cursor and the ids that have been seen there."""

import json
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from hashlib import blake2b

# A source keeps the ids that it lists now, and this many of those that it no longer lists.
MAX_GONE = 3000


@dataclass(frozen=True)
class SourceState:
    cursor: str
    ids: str  # short hashes with spaces between them. Those that were listed last are at the end.

    def after(self, cursor: str, listed: Iterable[str]) -> "SourceState":
        present = dict.fromkeys(listed)
        gone = [known for known in self.ids.split() if known not in present]
        return SourceState(cursor, " ".join([*gone[-MAX_GONE:], *present]))


def short_hash(*parts: object) -> str:
    data = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return b64encode(blake2b(data, digest_size=9).digest()).decode()


def read_baseline(baseline: str | None) -> dict[str, SourceState]:
    return {source: SourceState(**state) for source, state in json.loads(baseline or "{}").items()}


def write_baseline(states: dict[str, SourceState]) -> str:
    return json.dumps({source: asdict(state) for source, state in states.items()}, sort_keys=True)
