"""Stores bundles, the copies of profiles that other machines fetch, and the memory edits that they send back."""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

from wakeline.config.bundle_manifest import BundleManifest
from wakeline.llm.memory.provider import MemoryEdit
from wakeline.store.connection import Connection
from wakeline.store.keys import key

# Files are uploaded in batches of about this size, so that one call stays well within the connection's timeout.
_BATCH_BYTES = 2**20


@dataclass(frozen=True)
class Published:
    """What other machines get of a profile now."""

    digest: str | None  # of its manifest
    memories: str | None  # JSON: target -> entries
    edits: tuple[MemoryEdit, ...] = ()  # made on other machines, and not yet written at home


class Bundles:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def hold(self, home_id: str, furnished: bool, *, as_beat: bool) -> bool:
        """Returns whether this home is the one to publish now. `furnished` says that it has a config.yaml."""
        return bool(self._redis.call("hold_bundles", home=home_id, furnished=furnished, as_beat=as_beat))

    def held_elsewhere(self, home_id: str) -> bool:
        """Whether beats have run on this store, and none in this home."""
        with self._redis.client() as client:
            homes = client.smembers(key("beat_homes"))
        return bool(homes) and home_id not in homes

    def ask(self) -> dict[str, str]:
        """Returns the digest of each profile's bundle. The first call also makes the home start publishing."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            pipe.hsetnx(key("bundling"), "wanted", 1)
            pipe.hgetall(key("bundles"))
            _, digests = pipe.execute()
        return dict(digests)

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
        """Uploads those of the files that the store does not have yet."""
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
        """Returns the file with this hash, or None if a newer bundle has dropped it."""
        with self._redis.client() as client:
            text = client.hget(key("bundle_files", profile), wanted)
        return None if text is None else base64.b64decode(text)

    def commit(
        self, profile: str, manifest: BundleManifest, new: Published, written: Sequence[MemoryEdit]
    ) -> None:
        """Makes the uploaded bundle the current one. `written` are the edits that its memories include."""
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
