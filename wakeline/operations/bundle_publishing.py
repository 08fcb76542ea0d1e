"""Publishes each profile to Redis as a bundle, for the machines that have joined this home.

It also writes the memory edits that those machines have made into the home's files.
"""

import json
import logging
from contextlib import suppress

from wakeline.common.errors import BadInput
from wakeline.config.bundle_manifest import BundleManifest, content_hash
from wakeline.config.bundle_settings import bundled_settings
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
        """Publishes the profiles that have changed, or `only` that one.

        Returns False, without reading any profile's files, if there is no machine to publish for.
        """
        home = self._home
        has_settings = home.profile(DEFAULT_PROFILE).config_file.exists()
        if home.joined or not self._bundles.hold(home.id, has_settings, as_beat=only is None):
            return False
        # Without the lock, a slower beat of this home could publish an older state over a newer one.
        with locked(home.state / "bundles.lock"):
            profiles = [only] if only else home.profiles()
            for profile in profiles:
                # If a settings file is broken, the last bundle stays. `status` reports the file.
                with suppress(BadInput):
                    self._publish(profile)
        return True

    def _publish(self, profile: Profile) -> None:
        memory = FileMemory(profile.memories)
        old = self._bundles.published(profile.name)
        for edit in old.edits:
            memory.apply(edit)
        listing = self._listers.setdefault(profile.name, FileLister(profile)).listing()
        settings, withheld = bundled_settings(profile.settings, profile.env)
        manifest = BundleManifest(
            files=listing.files,
            settings=settings,
            withheld=tuple(withheld),
            variables=tuple(name for name, value in profile.env.items() if value),
            runtime=profile.sandbox.runtime,
            left_out=tuple(listing.left_out),
        )
        new = Published(manifest.digest, json.dumps(memory.everything()))
        if new == old:
            return
        manifest_changed = new.digest != old.digest
        if manifest_changed and not self._upload(profile, manifest):
            return
        self._bundles.commit(profile.name, manifest, new, old.edits)
        if manifest_changed:
            log.info("Published profile %s for other machines, as bundle %.12s.", profile.name, new.digest)

    def _upload(self, profile: Profile, manifest: BundleManifest) -> bool:
        """Stores the manifest's files in Redis. Returns False if one has changed since it was listed."""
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
