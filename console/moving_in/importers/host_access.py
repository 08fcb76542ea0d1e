"""The owner's one approval: that imported commands go on running on the host, in their folders."""

import os
from collections.abc import Iterable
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
    """What the jobs need that the machine does not allow yet."""

    profile: Profile
    jobs: int
    host: bool
    folders: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.host or bool(self.folders)

    @property
    def config_file(self) -> Path:
        """A profile that says nothing of the sandbox has the home's."""
        own = "sandbox" in self.profile.settings.model_fields_set
        return (self.profile if own else self.profile.home.profile(DEFAULT_PROFILE)).config_file

    @property
    def wanted(self) -> str:
        count = "1 job runs its commands" if self.jobs == 1 else f"{self.jobs} jobs run their commands"
        places = f", also in {', '.join(self.folders)}" if self.folders else ""
        return f"{count} on the host, with your rights and outside any container{places}"

    @property
    def refusal(self) -> str:
        names = ["`sandbox.allow_host: true`"] * self.host + ["`sandbox.allowed_dirs`"] * bool(self.folders)
        return (
            f"{self.wanted}. That is not allowed yet, so such runs will fail. "
            f"Repeat this with --allow-host, or set {' and '.join(names)} in {self.config_file}."
        )

    @property
    def changes(self) -> dict[str, object]:
        folders = (*self.profile.sandbox.allowed_dirs, *self.folders)
        return ({"allow_host": True} if self.host else {}) | (
            {"allowed_dirs": folders} if self.folders else {}
        )

    @property
    def sandbox(self) -> SandboxSettings:
        """As it is once this is granted."""
        return self.profile.sandbox.model_copy(update=self.changes)

    def grant(self) -> None:
        settle_runtime(self.profile.home)
        changes = {name: list(v) if isinstance(v, tuple) else v for name, v in self.changes.items()}
        set_section(self.config_file, "sandbox", changes)


def settle_runtime(home: Home) -> None:
    """`up` chooses the runtime only while there is no config.yaml, so call this before writing one.

    With an engine the default is right, and the minutes that the job image takes are left to `up`.
    """
    from console.up.first_start import prepare_sandbox
    from worker.public import engine_version

    home.make_folders()
    if not (profile := home.profile(DEFAULT_PROFILE)).config_file.exists():
        try:
            engine_version()
        except WakelineError:
            prepare_sandbox(profile)


def needed_access(profile: Profile, drafts: Iterable[Draft]) -> HostAccess:
    asking = [d for d in drafts if not d.error and str(d.entry.get("runtime")).strip().lower() == "host"]
    sandbox, roots = profile.sandbox, allowed_roots(profile)
    # Only folders that jobs did run in: one that an entry of our own names is for its writer to allow.
    paths = {
        os.path.dirname(path) if name == "script" else path
        for draft in asking
        for name in ("cwd", "script")
        if draft.lenient and isinstance(path := draft.entry.get(name), str) and "\0" not in path
    }
    there = {os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)}
    folders: list[str] = []
    for path in sorted(there):
        if not any(Path(path).is_relative_to(root) for root in (*roots, *map(Path, folders))):
            folders.append(path)
    host = bool(asking) and sandbox.runtime != "host" and not sandbox.allow_host
    return HostAccess(profile, len(asking), host, tuple(folders))
