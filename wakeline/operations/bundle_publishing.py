"""The home's side: publishes each profile when it changes, and writes the memories that come back."""

import json
import logging
from contextlib import suppress

from wakeline.common.errors import BadInput
from wakeline.config.bundle_manifest import BundleManifest, content_hash
from wakeline.config.bundle_settings import travelling
from wakeline.config.home import DEFAULT_PROFILE, Home, Profile, locked
from wakeline.llm.memory.files import FileMemory
from wakeline.runtime.bundle_files import FileLister
from wakeline.store import Store
from wakeline.store.bundles import Published

log = logging.getLogger(__name__)


class BundlePublisher:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._bundles = store.bundles
        self._listers: dict[str, FileLister] = {}

    def publish(self, only: Profile | None = None) -> bool:
        """Returns whether there is anyone to publish for. Until a machine has joined, nothing is read."""
        home = self._home
        furnished = home.profile(DEFAULT_PROFILE).config_file.exists()
        if home.joined or not self._bundles.hold(home.id, furnished, as_beat=only is None):
            return False
        # Or a slower beat of this home could publish an older state over a newer one.
        with locked(home.state / "bundles.lock"):
            for profile in [only] if only else home.profiles():
                # `status` tells of a broken file, and the last bundle stays.
                with suppress(BadInput):
                    self._publish(profile)
        return True

    def _publish(self, profile: Profile) -> None:
        memory = FileMemory(profile.memories)
        old = self._bundles.published(profile.name)
        for edit in old.edits:
            memory.apply(edit)
        listing = self._listers.setdefault(profile.name, FileLister(profile)).listing()
        settings, withheld = travelling(profile.settings, profile.env)
        manifest = BundleManifest(
            files=listing.files,
            settings=settings,
            withheld=tuple(withheld),
            variables=tuple(name for name, value in profile.env.items() if value),
            runtime=profile.sandbox.runtime,
            left_out=tuple(listing.left_out),
        )
        new = Published(manifest.digest, json.dumps(memory.everything()))
        if new == old or (new.digest != old.digest and not self._upload(profile, manifest)):
            return
        self._bundles.commit(profile.name, manifest, new, old.edits)
        if new.digest != old.digest:
            log.info("Published profile %s for other machines, as bundle %.12s.", profile.name, new.digest)

    def _upload(self, profile: Profile, manifest: BundleManifest) -> bool:
        """False if a file changed meanwhile."""
        names = {file.hash: name for name, file in manifest.files.items()}

        def contents(wanted: str) -> bytes:
            data = (profile.root / names[wanted]).read_bytes()
            if content_hash(data) != wanted:
                raise FileNotFoundError
            return data

        try:
            self._bundles.upload(profile.name, names, contents)
        except OSError:
            return False
        return True
