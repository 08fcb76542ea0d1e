"""Keeps the profiles of a machine that has joined in step with their bundles."""

import logging
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wakeline.access.programs import missing_variables
from wakeline.common.errors import BadInput, NotSetUp, WakelineError
from wakeline.config.bundle_manifest import BundledFile, BundleManifest, content_hash
from wakeline.config.home import (
    DEFAULT_PROFILE,
    Home,
    Profile,
    is_profile_name,
    locked,
    machine_name,
    write_private,
)
from wakeline.model.jobs import Job
from wakeline.runtime.bundle_files import is_bundled_path
from wakeline.store import Store

log = logging.getLogger(__name__)

# A new profile's first run can come before the beat has published it.
_PATIENCE_SECONDS = 10
_NOT_PLACED = BundledFile(hash="")


class ProfileSync:
    """It changes and removes only the files that it has put there."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._bundles = store.bundles
        self._current: dict[str, tuple[str, BundleManifest]] = {}
        self._kept: dict[str, list[str]] = {}
        self._failures: dict[str, str] = {}
        self.troubles: tuple[str, ...] = ()
        self._folder = home.profile(DEFAULT_PROFILE).manifest_file.parent

    def _find_troubles(self) -> tuple[str, ...]:
        lines = list(self._failures.values())
        for name, (_, manifest) in self._current.copy().items():
            lines += islice(_troubles(self._home.profile(name), manifest, self._kept.get(name, [])), 5)
        return tuple(lines)

    def follow(self) -> bool:
        """Brings every profile up to date. Returns whether the home has published."""
        digests = {name: digest for name, digest in self._bundles.ask().items() if is_profile_name(name)}
        for name, digest in digests.items():
            try:
                self._bring(self._home.profile(name), digest)
                self._failures.pop(name, None)
            except OSError as error:
                self._failures[name] = f"Profile {name} cannot be stored on {machine_name()}: {error}."
        # Without the default profile, Redis has come back empty: nothing was deleted.
        for path in self._folder.glob("*.json") if DEFAULT_PROFILE in digests else ():
            if path.stem not in digests:
                self._forget(self._home.profile(path.stem))
        self.troubles = self._find_troubles()
        return DEFAULT_PROFILE in digests

    def prepare(self, profile: Profile, job: Job) -> None:
        """Before each run, which must have the newest bundle and the secrets that it has at home."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not ((digest := self._bundles.ask().get(profile.name)) and self._bring(profile, digest)):
            if time.monotonic() > deadline:
                raise WakelineError(
                    f"profile {profile.name} has not reached {machine_name()}",
                    "See `wakeline status` at its home, whose beat publishes it.",
                )
            time.sleep(0.1)
        at_home = self._current[profile.name][1].variables
        if missing := [name for name in missing_variables(job, profile) if name in at_home]:
            raise NotSetUp(
                f"not set on {machine_name()}: {', '.join(missing)}",
                f"Secrets do not travel, so add them to {profile.env_file} there.",
            )

    def _bring(self, profile: Profile, digest: str) -> bool:
        """False if the bundle was replaced on the way."""
        in_the_way = all((profile.root / name).exists() for name in self._kept.get(profile.name, ()))
        if self._current.get(profile.name, [None])[0] == digest and in_the_way:
            return True
        self._folder.mkdir(exist_ok=True)
        # Threads and the other workers of this home take turns.
        with locked(self._folder / "lock"):
            manifest = self._bundles.manifest(profile.name)
            kept = None if manifest is None else self._place(profile, manifest)
            if manifest is None or kept is None:
                return False
            self._current[profile.name], self._kept[profile.name] = (digest, manifest), kept
        return True

    def _place(self, profile: Profile, manifest: BundleManifest) -> list[str] | None:
        """Returns the machine's own files that stand in the place of the bundle's."""
        profile.make_folders()
        old = _placed(profile)
        files = {name: file for name, file in manifest.files.items() if is_bundled_path(name)}
        kept = [name for name in files.keys() - old.files if _differs(profile.root / name, files[name])]
        new = manifest.model_copy(update={"files": {n: file for n, file in files.items() if n not in kept}})
        changed = {
            name: self._bundles.download(profile.name, file.hash)
            for name, file in new.files.items()
            if file != old.files.get(name) or not (profile.root / name).exists()
        }
        contents = {name: data for name, data in changed.items() if data is not None}
        if len(contents) < len(changed):
            return None
        if contents or new != old:
            # Noted first, so that after a crash they are not taken for the machine's own.
            begun = old.model_copy(update={"files": old.files | dict.fromkeys(contents, _NOT_PLACED)})
            write_private(profile.manifest_file, begun.model_dump_json())
            for name in old.files.keys() - new.files:
                _remove(profile, name)
            for name, data in contents.items():
                _write(profile.root / name, data, new.files[name].runnable)
            write_private(profile.manifest_file, new.model_dump_json())
            log.info("Profile %s is now at bundle %.12s.", profile.name, manifest.digest)
        return sorted(kept)

    def _forget(self, profile: Profile) -> None:
        """Its .env and its workspace are this machine's, and stay."""
        for name in _placed(profile).files:
            _remove(profile, name)
        profile.manifest_file.unlink(missing_ok=True)
        self._current.pop(profile.name, None)


def _placed(profile: Profile) -> BundleManifest:
    path = profile.manifest_file
    return BundleManifest.model_validate_json(path.read_bytes()) if path.exists() else BundleManifest()


def _troubles(profile: Profile, manifest: BundleManifest, kept: list[str]) -> Iterator[str]:
    machine = machine_name()
    with suppress(BadInput):
        if (manifest.runtime, profile.sandbox.runtime) == ("container", "host"):
            yield f"{machine} runs the jobs of profile {profile.name} on its host, and the home in containers."
        # A run names the other secrets when it needs them, but a plugin is handed `${NAME}` as it stands.
        plugins = profile.settings.plugins.model_dump_json()
        if missing := [name for name in manifest.withheld if f"${{{name}}}" in plugins]:
            yield f"Not set on {machine}: {', '.join(missing)}. Add them to {profile.env_file} there."
    for name in kept:
        yield f"{machine} uses its own {profile.root / name}. Remove it there to get the home's."
    for why in manifest.left_out:
        yield f"In profile {profile.name}, {why}, so {machine} does not get it. Copy it there if it is needed."


def _differs(path: Path, file: BundledFile) -> bool:
    return path.is_file() and content_hash(path.read_bytes()) != file.hash


def _write(path: Path, data: bytes, runnable: bool) -> None:
    """In one step, since a shell reads its script while it runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(0o755 if runnable else 0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _remove(profile: Profile, name: str) -> None:
    with suppress(OSError):
        (profile.root / name).unlink()
        for folder in Path(name).parents[:-2]:
            (profile.root / folder).rmdir()
