"""The approval that imported jobs need in order to go on running on the host, in their own folders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from console.moving_in.importers.drafts import Draft
from console.setup.config_file import set_section
from wakeline.access.folders import allowed_roots
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home, Profile
from wakeline.config.settings import SandboxSettings


@dataclass(frozen=True)
class HostAccess:
    """What imported jobs need that the settings do not allow yet. It is false if they need nothing."""

    profile: Profile
    jobs: int  # how many jobs run on the host
    host: bool  # whether `sandbox.allow_host` must be turned on
    folders: tuple[str, ...]  # what must be added to `sandbox.allowed_dirs`

    def __bool__(self) -> bool:
        return self.host or bool(self.folders)

    @property
    def config_file(self) -> Path:
        """The file to change. A profile with no `sandbox` section uses that of the default profile."""
        if "sandbox" in self.profile.settings.model_fields_set:
            return self.profile.config_file
        return self.profile.home.profile(DEFAULT_PROFILE).config_file

    @property
    def wanted(self) -> str:
        """The request in words, for the question to the owner."""
        jobs = f"{self.jobs} jobs run their commands"
        if self.jobs == 1:
            jobs = "1 job runs its commands"
        words = f"{jobs} on the host, with your rights and outside any container"
        if self.folders:
            words += f", also in {', '.join(self.folders)}"
        return words

    @property
    def refusal(self) -> str:
        """The warning for an owner who has not approved."""
        names = []
        if self.host:
            names.append("`sandbox.allow_host: true`")
        if self.folders:
            names.append("`sandbox.allowed_dirs`")
        return (
            f"{self.wanted}. That is not allowed yet, so such runs will fail. "
            f"Repeat this with --allow-host, or set {' and '.join(names)} in {self.config_file}."
        )

    @property
    def changes(self) -> dict[str, object]:
        """The new values in the `sandbox` section."""
        changes: dict[str, object] = {}
        if self.host:
            changes["allow_host"] = True
        if self.folders:
            changes["allowed_dirs"] = (*self.profile.sandbox.allowed_dirs, *self.folders)
        return changes

    @property
    def sandbox(self) -> SandboxSettings:
        """The sandbox's settings as they will be once this is granted."""
        return self.profile.sandbox.model_copy(update=self.changes)

    def grant(self) -> None:
        settle_runtime(self.profile.home)
        changes = {name: list(v) if isinstance(v, tuple) else v for name, v in self.changes.items()}
        set_section(self.config_file, "sandbox", changes)


def settle_runtime(home: Home) -> None:
    """Chooses the home's runtime if it has none yet. Call this before you write its first config.yaml.

    `up` chooses the runtime only while there is no config.yaml. If a Docker engine answers, the default is right and
    nothing is done here, because preparing the job image takes minutes.
    """
    from console.up.first_start import prepare_sandbox
    from worker.public import engine_version

    home.make_folders()
    profile = home.profile(DEFAULT_PROFILE)
    if not profile.config_file.exists():
        try:
            engine_version()
        except WakelineError:
            prepare_sandbox(profile)


def needed_access(profile: Profile, drafts: Iterable[Draft]) -> HostAccess:
    on_host = [draft for draft in drafts if not draft.error and _runs_on_host(draft)]
    roots = allowed_roots(profile)
    # Only other programs' jobs count, since they already ran in their folders. Whoever writes a job in our format
    # allows its folder themselves.
    used = {folder for draft in on_host if draft.lenient for folder in _existing_folders(draft)}
    folders: list[str] = []
    for folder in sorted(used):
        if not any(Path(folder).is_relative_to(root) for root in (*roots, *map(Path, folders))):
            folders.append(folder)
    host_allowed = profile.sandbox.runtime == "host" or profile.sandbox.allow_host
    return HostAccess(profile, len(on_host), bool(on_host) and not host_allowed, tuple(folders))


def _runs_on_host(draft: Draft) -> bool:
    return str(draft.entry.get("runtime")).strip().lower() == "host"


def _existing_folders(draft: Draft) -> Iterator[str]:
    """The real paths of the job's working folder and of its script's folder."""
    for name in ("cwd", "script"):
        path = draft.entry.get(name)
        if not isinstance(path, str) or "\0" in path:
            continue
        if name == "script":
            path = os.path.dirname(path)
        if os.path.isabs(path) and os.path.isdir(path):
            yield os.path.realpath(path)
