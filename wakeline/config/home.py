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

from wakeline.common.disk import flush
from wakeline.common.documents import decode, read_env
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.masking import secret_values
from wakeline.common.watched_file import WatchedFile
from wakeline.config.bundle_settings import read_joined_settings
from wakeline.config.settings import SandboxSettings, Settings, read_settings

DEFAULT_PROFILE = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
# Names that are left out when a profile's files are copied: secrets, caches and logs.
NOT_COPIED = re.compile(
    r"\.env(\.(?!example$|sample$|template$).+)?|\.git|__pycache__|node_modules"
    r"|state\.db(-wal|-shm|-journal)?|.*\.log(\.\d+)?(\.gz)?"
)
_FOLDERS = ("scripts", "skills", "plugins", "memories", "workspace", "cron")


def machine_name() -> str:
    """WAKELINE_MACHINE, else the name that an invitation gave this machine, else its host name."""
    home = Home()
    name = os.environ.get("WAKELINE_MACHINE")
    if not name and home.joined:
        name = home.joined_file.read_text().strip()
    name = name or socket.gethostname().split(".")[0]
    return re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:48].strip("-_") or "machine"


def is_profile_name(name: str) -> bool:
    return bool(_PROFILE_NAME.fullmatch(name))


def command_for(profile: str) -> str:
    """The start of a command for this profile, for messages that suggest one."""
    if profile == DEFAULT_PROFILE:
        return "wakeline"
    return f"wakeline -p {profile}"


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
        flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_if_absent(path: Path, text: str) -> None:
    """Like `write_private`, but a file that another process has written first is kept."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    write_private(draft, text)
    try:
        path.hardlink_to(draft)  # unlike a rename, it cannot replace a file
    except FileExistsError:
        pass
    except OSError:  # the file system has no hard links
        draft.replace(path)
    draft.unlink(missing_ok=True)
    flush(path.parent)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for an exclusive lock on the file, and holds it. It keeps out other threads as well as processes."""
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Profile:
    """One profile's paths, settings and secrets. Its config.yaml and .env are read again when they change."""

    def __init__(self, home: "Home", name: str) -> None:
        self.home = home
        self.name = name
        self.root = home.root
        if name != DEFAULT_PROFILE:
            self.root = home.root / "profiles" / name
        self.config_file = self.root / "config.yaml"
        self.env_file = self.root / ".env"
        self.scripts = self.root / "scripts"
        self.skills = self.root / "skills"
        self.plugins = self.root / "plugins"
        self.memories = self.root / "memories"
        self.soul_file = self.root / "SOUL.md"
        self.workspace = self.root / "workspace"
        self.records = self.root / "cron" / "output"
        self.files = self.root / "cron" / "files"
        self.job_files = tuple(self.root / "cron" / f"jobs.{ending}" for ending in ("json", "yaml", "yml"))
        self.manifest_file = home.state / "bundles" / f"{name}.json"
        self._settings: WatchedFile[Settings]
        if home.joined:
            self._settings = WatchedFile(
                self.config_file, read_joined_settings, self.manifest_file, self.env_file
            )
        else:
            self._settings = WatchedFile(self.config_file, read_settings)
        self._env = WatchedFile(self.env_file, read_env)

    @property
    def settings(self) -> Settings:
        return self._settings.value()

    @property
    def usable_settings(self) -> Settings:
        """The settings, or the defaults if config.yaml is broken.

        It is for loops over all profiles, which one broken file must not stop. `status` reports that file.
        """
        try:
            return self.settings
        except BadInput:
            return Settings()

    @property
    def sandbox(self) -> SandboxSettings:
        """The profile's sandbox settings, or the home's if it has none, since the sandbox belongs to the machine."""
        settings = self.settings
        if "sandbox" in settings.model_fields_set:
            return settings.sandbox
        return self.home.profile(DEFAULT_PROFILE).settings.sandbox

    @property
    def dashboard_url(self) -> str | None:
        """The profile's `dashboard.url`, or else the home's."""
        own = self.usable_settings.dashboard.url
        return own or self.home.profile(DEFAULT_PROFILE).usable_settings.dashboard.url

    @property
    def env(self) -> Mapping[str, str]:
        """The profile's .env."""
        return self._env.value()

    @property
    def credentials(self) -> Mapping[str, str]:
        """The non-empty variables of .env. The default profile also has those of the process."""
        merged = self.env
        if self.name == DEFAULT_PROFILE:
            merged = {**os.environ, **merged}
        return {name: value.strip() for name, value in merged.items() if value.strip()}

    @cached_property
    def process_secrets(self) -> set[str]:
        """The secrets among the process's own variables. Short values are left out, as they are seldom keys."""
        if self.name != DEFAULT_PROFILE:
            return set()
        return {value for value in secret_values(os.environ, presume=False) if len(value) >= 8}

    def make_folders(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in _FOLDERS:
            (self.root / name).mkdir(exist_ok=True)


# Set while a run, a tool, a hook or a plugin's command acts for a profile.
current_profile: ContextVar[Profile] = ContextVar("current_profile")


class Home:
    """The folder that WAKELINE_HOME names. It is the default profile, and holds the others and `state/`."""

    def __init__(self, root: Path | None = None, *, joined: bool = False) -> None:
        self.root = (root or Path(os.environ.get("WAKELINE_HOME") or "~/.wakeline")).expanduser().resolve()
        self.state = self.root / "state"
        self.backups = self.state / "backups"
        self.redis_url_file = self.state / "redis.url"
        self.joined_file = self.state / "joined"  # holds the name that the invitation gave this machine
        self.beat_file = self.state / "has-beat"  # a beat has run here
        # A joined home runs only workers. Its profiles belong to another machine, which sends copies of them.
        self.joined = joined or os.path.exists(self.joined_file)
        self._profiles: dict[str, Profile] = {}

    def profile(self, name: str) -> Profile:
        if name in self._profiles:
            return self._profiles[name]
        return self._profiles.setdefault(name, Profile(self, name))  # another thread may have been quicker

    def resolved(self, path: Path) -> Path:
        """Like `path.resolve()`, but quicker for a path in the home, which matters because every run asks.

        The root is resolved already, so only the parts below it are checked for links.
        """
        root, ancestor = str(self.root), str(path)
        while ancestor.startswith(root + os.sep) and ".." not in path.parts and not os.path.islink(ancestor):
            ancestor = os.path.dirname(ancestor)
        if ancestor == root:
            return path
        return path.resolve()

    def profiles(self) -> list[Profile]:
        folder = self.root / "profiles"
        names = set()
        if folder.is_dir():
            names = {path.name for path in folder.iterdir() if path.is_dir()}
        named = sorted(name for name in names - {DEFAULT_PROFILE} if is_profile_name(name))
        return [self.profile(name) for name in (DEFAULT_PROFILE, *named)]

    def chosen_profile(self, name: str | None = None) -> Profile:
        """The named profile, else WAKELINE_PROFILE, else the one in the active_profile file."""
        active_file = self.root / "active_profile"
        name = name or os.environ.get("WAKELINE_PROFILE")
        if not name and active_file.is_file():
            name = decode(active_file.read_bytes(), str(active_file)).strip()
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
        """A random id that tells this home apart from others that use the same Redis."""
        self.make_folders()
        path = self.state / "home-id"
        if not path.exists():
            write_if_absent(path, secrets.token_hex(8))
        return path.read_text().strip()

    @property
    def has_private_redis(self) -> bool:
        return not self.joined and not os.environ.get("WAKELINE_REDIS_URL", "").strip()

    def check_holds_profiles(self) -> None:
        if self.joined:
            fix = "Run this on the machine that invited it."
            raise BadInput(f"{self.root} has joined another machine, and runs only workers", fix)

    def note_beat(self) -> None:
        """Records that a beat has run in this home."""
        with suppress(OSError):  # a full disk must not stop a restart
            self.beat_file.touch()

    def redis_url(self) -> str | None:
        """WAKELINE_REDIS_URL, else the Redis that `wakeline up` has made or `worker join` has noted."""
        url = os.environ.get("WAKELINE_REDIS_URL", "").strip()
        if url:
            return url
        if self.redis_url_file.exists():
            return self.redis_url_file.read_text().strip()
        return None
