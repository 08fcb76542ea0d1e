"""Profiles as other machines get them, and the memory edits that come back."""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

from wakeline.config.bundle_manifest import BundleManifest
from wakeline.llm.memory.provider import MemoryEdit
from wakeline.store.connection import Connection
from wakeline.store.keys import key

# One call stays well within the connection's timeout.
_BATCH_BYTES = 2**20


@dataclass(frozen=True)
class Published:
    digest: str | None
    memories: str | None  # JSON: target -> entries
    edits: tuple[MemoryEdit, ...] = ()  # that the home has yet to write


class Bundles:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def hold(self, home_id: str, furnished: bool, *, as_beat: bool) -> bool:
        """Whether this home is to publish now."""
        return bool(self._redis.call("hold_bundles", home=home_id, furnished=furnished, as_beat=as_beat))

    def held_elsewhere(self, home_id: str) -> bool:
        """Whether beats have run on this store, and none in this home."""
        with self._redis.client() as client:
            homes = client.smembers(key("beat_homes"))
        return bool(homes) and home_id not in homes

    def ask(self) -> dict[str, str]:
        """Each profile's digest. From the first call on, the home publishes."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            return dict(pipe.hsetnx(key("bundling"), "wanted", 1).hgetall(key("bundles")).execute()[1])

    def published(self, profile: str) -> Published:
        with self._redis.client() as client, client.pipeline() as pipe:
            pipe.hget(key("bundles"), profile).hget(key("bundle", profile), "memories")
            digest, memories, edits = pipe.lrange(key("memory_edits", profile), 0, -1).execute()
        return Published(digest, memories, tuple(MemoryEdit(**json.loads(edit)) for edit in edits))

    def manifest(self, profile: str) -> BundleManifest | None:
        with self._redis.client() as client:
            text = client.hget(key("bundle", profile), "manifest")
        return BundleManifest.model_validate_json(text) if text else None

    def upload(self, profile: str, hashes: Iterable[str], contents: Callable[[str], bytes]) -> None:
        """Those that the store does not have."""
        name, batch, size = key("bundle_files", profile), {}, 0
        with self._redis.client() as client:
            missing = set(hashes) - set(client.hkeys(name))
            while missing:
                wanted = missing.pop()
                batch[wanted] = base64.b64encode(contents(wanted))
                size += len(batch[wanted])
                if size >= _BATCH_BYTES or not missing:
                    client.hset(name, mapping=batch)
                    batch, size = {}, 0

    def download(self, profile: str, wanted: str) -> bytes | None:
        """None if a newer bundle has no use for it."""
        with self._redis.client() as client:
            text = client.hget(key("bundle_files", profile), wanted)
        return None if text is None else base64.b64decode(text)

    def commit(
        self, profile: str, manifest: BundleManifest, new: Published, written: Sequence[MemoryEdit]
    ) -> None:
        self._redis.call(
            "commit_bundle",
            profile=profile,
            digest=new.digest,
            manifest=manifest.model_dump_json(),
            hashes=dict.fromkeys((file.hash for file in manifest.files.values()), True),
            memories=new.memories,
            written=len(written),
        )

    def edit_memory(self, profile: str, edit: MemoryEdit) -> None:
        with self._redis.client() as client:
            client.rpush(key("memory_edits", profile), json.dumps(asdict(edit)))
