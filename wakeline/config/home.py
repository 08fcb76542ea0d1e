"""The Wakeline home and its profiles: where each file is."""

import fcntl
import os
import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from wakeline.common.documents import decode, read_env
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.masking import secret_values
from wakeline.common.watched_file import WatchedFile
from wakeline.config.bundle_settings import read_joined_settings
from wakeline.config.settings import SandboxSettings, Settings, read_settings

DEFAULT_PROFILE = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
NOT_COPIED = re.compile(
    r"\.env(\.(?!example$|sample$|template$).+)?|\.git|__pycache__|node_modules"
    r"|state\.db(-wal|-shm|-journal)?|.*\.log(\.\d+)?(\.gz)?"
)
_FOLDERS = ("scripts", "skills", "plugins", "memories", "workspace", "cron")


def machine_name() -> str:
    home = Home()
    given = home.joined_file.read_text().strip() if home.joined else None
    name = os.environ.get("WAKELINE_MACHINE") or given or socket.gethostname().split(".")[0]
    return re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:48].strip("-_") or "machine"


def is_profile_name(name: str) -> bool:
    return bool(_PROFILE_NAME.fullmatch(name))


def command_for(profile: str) -> str:
    """How a command that a message suggests begins."""
    return "wakeline" if profile == DEFAULT_PROFILE else f"wakeline -p {profile}"


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(
            draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_first(path: Path, text: str) -> None:
    """Like `write_private`, but the file of a quicker process stays."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    write_private(draft, text)
    try:
        path.hardlink_to(draft)  # unlike a rename, it cannot replace a file
    except FileExistsError:
        pass
    except OSError:
        draft.replace(path)
    draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for its turn. A flock belongs to one opening of the file, so it parts threads as well as processes."""
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Profile:
    def __init__(self, home: "Home", name: str) -> None:
        self.home = home
        self.name = name
        self.root = home.root if name == DEFAULT_PROFILE else home.root / "profiles" / name
        self.config_file = self.root / "config.yaml"
        self.env_file = self.root / ".env"
        self.scripts = self.root / "scripts"
        self.skills = self.root / "skills"
        self.plugins = self.root / "plugins"
        self.memories = self.root / "memories"
        self.soul_file = self.root / "SOUL.md"
        self.workspace = self.root / "workspace"
        self.records = self.root / "cron" / "output"
        self.job_files = tuple(self.root / "cron" / f"jobs.{ending}" for ending in ("json", "yaml", "yml"))
        self.manifest_file = home.state / "bundles" / f"{name}.json"
        self._settings: WatchedFile[Settings] = (
            WatchedFile(self.config_file, read_joined_settings, self.manifest_file, self.env_file)
            if home.joined
            else WatchedFile(self.config_file, read_settings)
        )
        self._env = WatchedFile(self.env_file, read_env)

    @property
    def settings(self) -> Settings:
        return self._settings.value()

    @property
    def usable_settings(self) -> Settings:
        """For a loop that serves all profiles, which one broken file must not stop. `status` tells of that file."""
        try:
            return self.settings
        except BadInput:
            return Settings()

    @property
    def sandbox(self) -> SandboxSettings:
        """The sandbox belongs to the machine, so a profile that says nothing of it has the home's."""
        settings = self.settings
        if "sandbox" in settings.model_fields_set:
            return settings.sandbox
        return self.home.profile(DEFAULT_PROFILE).settings.sandbox

    @property
    def env(self) -> Mapping[str, str]:
        """The profile's .env."""
        return self._env.value()

    @property
    def credentials(self) -> Mapping[str, str]:
        """Where chat settings come from. The process's own variables count for the default profile alone."""
        merged = {**os.environ, **self.env} if self.name == DEFAULT_PROFILE else self.env
        return {name: value.strip() for name, value in merged.items() if value.strip()}

    @cached_property
    def process_secrets(self) -> set[str]:
        """Of the process's own variables, which never change. A short value there is seldom a key."""
        variables = os.environ if self.name == DEFAULT_PROFILE else {}
        return {value for value in secret_values(variables, presume=False) if len(value) >= 8}

    def make_folders(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in _FOLDERS:
            (self.root / name).mkdir(exist_ok=True)


# Set while a run, a tool, a hook or a plugin's command acts for a profile.
current_profile: ContextVar[Profile] = ContextVar("current_profile")


class Home:
    def __init__(self, root: Path | None = None, *, joined: bool = False) -> None:
        self.root = (root or Path(os.environ.get("WAKELINE_HOME") or "~/.wakeline")).expanduser().resolve()
        self.state = self.root / "state"
        self.backups = self.state / "backups"
        self.redis_url_file = self.state / "redis.url"
        self.joined_file = self.state / "joined"  # holds the name that the invitation gave this machine
        self.beat_file = self.state / "has-beat"  # a beat has run here
        # Its profiles are held on another machine, and come as bundles.
        self.joined = joined or os.path.exists(self.joined_file)
        self._profiles: dict[str, Profile] = {}

    def profile(self, name: str) -> Profile:
        return self._profiles.get(name) or self._profiles.setdefault(name, Profile(self, name))

    def resolved(self, path: Path) -> Path:
        """`path.resolve()` for one of our own places. Each run asks, and the root is resolved already."""
        root, place = str(self.root), str(path)
        while place.startswith(root + os.sep) and ".." not in path.parts and not os.path.islink(place):
            place = os.path.dirname(place)
        return path if place == root else path.resolve()

    def profiles(self) -> list[Profile]:
        folder = self.root / "profiles"
        names = {p.name for p in folder.iterdir() if p.is_dir()} if folder.is_dir() else set()
        named = sorted(name for name in names - {DEFAULT_PROFILE} if is_profile_name(name))
        return [self.profile(name) for name in (DEFAULT_PROFILE, *named)]

    def chosen_profile(self, name: str | None = None) -> Profile:
        """The named profile, else WAKELINE_PROFILE, else the one in the active_profile file."""
        sticky = self.root / "active_profile"
        name = name or os.environ.get("WAKELINE_PROFILE")
        if not name and sticky.is_file():
            name = decode(sticky.read_bytes(), str(sticky)).strip()
        name = (name or DEFAULT_PROFILE).lower()
        known = [profile.name for profile in self.profiles()]
        if name not in known:
            fix = suggestion(name, known) or f"A profile is a folder in {self.root / 'profiles'}."
            raise BadInput(f"there is no profile {quoted(name)}", fix, field="profile")
        return self.profile(name)

    def make_folders(self) -> None:
        for profile in self.profiles():
            profile.make_folders()
        self.state.mkdir(mode=0o700, exist_ok=True)

    @cached_property
    def id(self) -> str:
        """Tells this home from others that use the same Redis."""
        self.make_folders()
        path = self.state / "home-id"
        if not path.exists():
            write_first(path, secrets.token_hex(8))
        return path.read_text().strip()

    @property
    def has_private_redis(self) -> bool:
        return not self.joined and not os.environ.get("WAKELINE_REDIS_URL", "").strip()

    def check_holds_profiles(self) -> None:
        if self.joined:
            fix = "Run this on the machine that invited it."
            raise BadInput(f"{self.root} has joined another machine, and runs only workers", fix)

    def note_beat(self) -> None:
        with suppress(OSError):  # a full disk must not stop a restart
            self.beat_file.touch()

    def redis_url(self) -> str | None:
        """WAKELINE_REDIS_URL, else the Redis that `wakeline up` has made or `worker join` has noted."""
        if url := os.environ.get("WAKELINE_REDIS_URL", "").strip():
            return url
        return self.redis_url_file.read_text().strip() if self.redis_url_file.exists() else None
