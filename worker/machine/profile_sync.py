"""On a machine that has joined a home, keeps the local copy of each profile equal to the home's bundle."""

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
_MAX_WAIT_SECONDS = 10
_MAX_TROUBLES_PER_PROFILE = 5
_BEING_WRITTEN = BundledFile(hash="")


class ProfileSync:
    """Changes and removes only the files that it has put there. A file of the machine's own wins over the bundle's."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._bundles = store.bundles
        # By profile: the installed bundle's digest and manifest, and its paths that hold the machine's own files.
        self._current: dict[str, tuple[str, BundleManifest]] = {}
        self._own_files: dict[str, list[str]] = {}
        self._failures: dict[str, str] = {}
        self.troubles: tuple[str, ...] = ()
        self._folder = home.profile(DEFAULT_PROFILE).manifest_file.parent

    def _find_troubles(self) -> tuple[str, ...]:
        lines = list(self._failures.values())
        for name, (_, manifest) in self._current.copy().items():
            troubles = _troubles(self._home.profile(name), manifest, self._own_files.get(name, []))
            lines += islice(troubles, _MAX_TROUBLES_PER_PROFILE)
        return tuple(lines)

    def follow(self) -> bool:
        """Brings every profile up to date. Returns whether the home has published."""
        digests = {name: digest for name, digest in self._bundles.ask().items() if is_profile_name(name)}
        for name, digest in digests.items():
            try:
                self._update(self._home.profile(name), digest)
                self._failures.pop(name, None)
            except OSError as error:
                self._failures[name] = f"Profile {name} cannot be stored on {machine_name()}: {error}."
        # If even the default profile is missing, Redis has come back empty, and no profile was deleted.
        has_published = DEFAULT_PROFILE in digests
        if has_published:
            for path in self._folder.glob("*.json"):
                if path.stem not in digests:
                    self._forget(self._home.profile(path.stem))
        self.troubles = self._find_troubles()
        return has_published

    def prepare(self, profile: Profile, job: Job) -> None:
        """Installs the newest bundle before a run. Raises if the job needs a secret that only the home has."""
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        while True:
            digest = self._bundles.ask().get(profile.name)
            if digest and self._update(profile, digest):
                break
            if time.monotonic() > deadline:
                raise WakelineError(
                    f"profile {profile.name} has not reached {machine_name()}",
                    "See `wakeline status` at its home, whose beat publishes it.",
                )
            time.sleep(0.1)
        _, manifest = self._current[profile.name]
        missing = [name for name in missing_variables(job, profile) if name in manifest.variables]
        if missing:
            raise NotSetUp(
                f"not set on {machine_name()}: {', '.join(missing)}",
                f"Secrets do not travel, so add them to {profile.env_file} there.",
            )

    def _update(self, profile: Profile, digest: str) -> bool:
        """Installs the bundle unless it is there. False if the home replaced it during the download."""
        if self._is_current(profile, digest):
            return True
        self._folder.mkdir(exist_ok=True)
        # The lock keeps out other threads, and the other workers of this home.
        with locked(self._folder / "lock"):
            manifest = self._bundles.manifest(profile.name)
            if manifest is None:
                return False
            own_files = self._install(profile, manifest)
            if own_files is None:
                return False
            self._current[profile.name] = (digest, manifest)
            self._own_files[profile.name] = own_files
        return True

    def _is_current(self, profile: Profile, digest: str) -> bool:
        installed_digest, _ = self._current.get(profile.name, (None, None))
        if installed_digest != digest:
            return False
        # Once the user removes a file of the machine's own, the bundle's file has to take its place.
        return all((profile.root / name).exists() for name in self._own_files.get(profile.name, ()))

    def _install(self, profile: Profile, manifest: BundleManifest) -> list[str] | None:
        """Writes the bundle's files, except where the machine has its own. Returns the names of those.

        Returns None, and writes none, if a file can no longer be downloaded.
        """
        profile.make_folders()
        old = _installed_manifest(profile)
        files = {name: file for name, file in manifest.files.items() if is_bundled_path(name)}
        own_files = [name for name in files.keys() - old.files if _differs(profile.root / name, files[name])]
        wanted = {name: file for name, file in files.items() if name not in own_files}
        new = manifest.model_copy(update={"files": wanted})
        contents = self._download_changes(profile, old, new)
        if contents is None:
            return None
        if contents or new != old:
            _apply_changes(profile, old, new, contents)
            log.info("Profile %s is now at bundle %.12s.", profile.name, manifest.digest)
        return sorted(own_files)

    def _download_changes(
        self, profile: Profile, old: BundleManifest, new: BundleManifest
    ) -> dict[str, bytes] | None:
        contents = {}
        for name, file in new.files.items():
            if file == old.files.get(name) and (profile.root / name).exists():
                continue
            data = self._bundles.download(profile.name, file.hash)
            if data is None:
                return None
            contents[name] = data
        return contents

    def _forget(self, profile: Profile) -> None:
        """Removes the files of a profile that the home has deleted. Its .env and workspace are ours, and stay."""
        for name in _installed_manifest(profile).files:
            _remove(profile, name)
        profile.manifest_file.unlink(missing_ok=True)
        self._current.pop(profile.name, None)


def _installed_manifest(profile: Profile) -> BundleManifest:
    if not profile.manifest_file.exists():
        return BundleManifest()
    return BundleManifest.model_validate_json(profile.manifest_file.read_bytes())


def _apply_changes(
    profile: Profile, old: BundleManifest, new: BundleManifest, contents: dict[str, bytes]
) -> None:
    # The new names are recorded first, so that after a crash their files are not taken for the machine's own.
    begun = old.model_copy(update={"files": old.files | dict.fromkeys(contents, _BEING_WRITTEN)})
    write_private(profile.manifest_file, begun.model_dump_json())
    for name in old.files.keys() - new.files:
        _remove(profile, name)
    for name, data in contents.items():
        _write(profile.root / name, data, new.files[name].runnable)
    write_private(profile.manifest_file, new.model_dump_json())


def _troubles(profile: Profile, manifest: BundleManifest, own_files: list[str]) -> Iterator[str]:
    machine = machine_name()
    with suppress(BadInput):
        if (manifest.runtime, profile.sandbox.runtime) == ("container", "host"):
            yield f"{machine} runs the jobs of profile {profile.name} on its host, and the home in containers."
        # A run reports a missing secret when it needs it. A plugin would silently get the text `${NAME}`.
        plugins = profile.settings.plugins.model_dump_json()
        missing = [name for name in manifest.withheld if f"${{{name}}}" in plugins]
        if missing:
            yield f"Not set on {machine}: {', '.join(missing)}. Add them to {profile.env_file} there."
    for name in own_files:
        yield f"{machine} uses its own {profile.root / name}. Remove it there to get the home's."
    for why in manifest.left_out:
        yield f"In profile {profile.name}, {why}, so {machine} does not get it. Copy it there if it is needed."


def _differs(path: Path, file: BundledFile) -> bool:
    return path.is_file() and content_hash(path.read_bytes()) != file.hash


def _write(path: Path, data: bytes, runnable: bool) -> None:
    """Replaces the file atomically, because a shell may be reading the old one as its script."""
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
    """Removes the file, and the folders that this leaves empty. A top folder, such as scripts/, stays."""
    with suppress(OSError):
        (profile.root / name).unlink()
        for folder in Path(name).parents[:-2]:
            (profile.root / folder).rmdir()
