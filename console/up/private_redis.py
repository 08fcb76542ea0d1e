"""The settings and files of a home's private Redis. redis_child.py runs its process.

That Redis writes each change to disk, needs a password, and listens on a socket that only the home's owner can open.
"""

import errno
import fcntl
import hashlib
import os
import re
import secrets
import shutil
import socket as sockets
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from console.up.redis_repair import repair_append_only_file
from wakeline.common.disk import flush
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import Home, write_private
from wakeline.config.redis_reports import UnreadableData, redis_folder
from wakeline.runtime.machines.remote_access import RemoteAccess
from wakeline.store.connection import Connection

# A socket's path must be short, since macOS allows 104 bytes, and plain, since it goes into URLs unescaped.
_USABLE_PATH = re.compile(r"[\w/.+=-]{1,100}", re.ASCII)
_INSTALL = "Install it with `apt install redis-server` or `brew install redis`, or set WAKELINE_REDIS_URL."
_SETTINGS = """\
# Written by Wakeline at each start.
port 0
unixsocket {socket}
unixsocketperm 700
requirepass {password}
appendonly yes
appendfsync always
# Wakeline repairs a torn file before the start. Redis's own repair can leave half of a script in it.
aof-load-truncated no
maxmemory-policy noeviction
# A job or a run then fits the compact encoding, which saves a third of its memory.
hash-max-listpack-value 1024
save ""
loglevel warning
logfile redis.log
"""
_MAX_LOG_BYTES = 2**20
# The start of a log line, such as `812:M 30 Dec 2026 04:07:58.938 # `.
_LOG_PREFIX = re.compile(r"^\d+:\w .*? [#*] ")
# Lines that Redis also logs when it starts normally.
_ROUTINE_LINE = re.compile(r"oO0Oo|(Redis|Valkey) version=|Configuration loaded|Server initialized|WARNING")
# What Redis logs about the files of a later version.
_TOO_NEW_LINE = re.compile(r"Can't handle RDB format version|Unknown command .* reading the append only file")


def find_server() -> str:
    """The path of redis-server or valkey-server. Raises if there is none, or if it is too old."""
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/opt/homebrew/bin", "/usr/local/bin"])
    program = shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path)
    if program is None:
        raise WakelineError("redis-server is not installed", _INSTALL)
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    major = re.search(r"v=(\d+)", version)
    if major and int(major[1]) < 7:
        raise WakelineError(f"{program} is version {major[1]}, and Wakeline needs 7 or later", _INSTALL)
    return program


def redis_answers(url: str | None) -> bool:
    try:
        return url is not None and bool(Connection(url).now())
    except StoreUnavailable:
        return False


def redis_is_ready(url: str | None) -> bool:
    """Whether Redis has loaded its data. Until then it tells the time, and so answers, but refuses a ping."""
    if url is None:
        return False
    try:
        with Connection(url).client() as client:
            return bool(client.ping())
    except StoreUnavailable:
        return False


def _refuses_sockets(folder: Path) -> bool:
    """Whether no socket can be made in the folder, as in one that Docker Desktop shares with its virtual machine."""
    path = folder / "try.sock"
    try:
        with sockets.socket(sockets.AF_UNIX) as trial:
            trial.bind(str(path))
    except OSError as error:
        return error.errno in (errno.EOPNOTSUPP, errno.EPERM, errno.EINVAL)
    finally:
        with suppress(OSError):
            path.unlink()
    return False


class PrivateRedis:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.folder = redis_folder(home)
        self.log = self.folder / "redis.log"
        self._data = self.folder / "appendonlydir"
        self._log_size_at_start = 0

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the lock on Redis's folder, since two servers would ruin its data. It works across containers."""
        with (self._home.state / "redis.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise WakelineError(
                    f"the Redis of {self._home.root} is already running, under `wakeline up` or docker compose",
                    "Stop that first, or set WAKELINE_WORKER_ONLY=1 to add just a worker.",
                ) from None
            yield

    def prepare(self) -> list[str]:
        """Writes the settings and the URL, and repairs the data file. Returns the command to run in `folder`."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        program = find_server()
        url_file = self._home.redis_url_file
        socket = self.socket()
        settings = self.folder / "redis.conf"
        old_url = url_file.read_text().strip() if url_file.exists() else ""
        password = urlsplit(old_url).password or secrets.token_hex(24)
        # A file that is already right is not written again, so that a full disk does not stop a restart.
        for path, text in (
            (settings, _SETTINGS.format(socket=socket, password=password) + self._remote_access()),
            (url_file, f"unix://:{password}@{socket}\n"),
        ):
            if not path.exists() or path.read_text() != text:
                write_private(path, text)
        if self._log_size() > _MAX_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old"))
        self._log_size_at_start = self._log_size()
        repair_append_only_file(self.folder, program)
        return [program, str(settings)]

    def _log_size(self) -> int:
        return self.log.stat().st_size if self.log.exists() else 0

    def why_it_ended(self) -> WakelineError:
        """An error that names the damage in the data file, or else quotes the last lines that Redis logged."""
        try:
            repair_append_only_file(self.folder, find_server(), thorough=True)
        except WakelineError as damage:
            return damage
        lines = self._unusual_log_lines()
        if not lines:
            fix = f"To see why, run `{find_server()} redis.conf` in {self.folder}."
            return WakelineError("it ended and logged nothing", fix)
        if self._is_of_newer_server(lines):
            return UnreadableData(
                f"a newer Redis or Valkey has written its data, which {find_server()} cannot read",
                "Install that version again, and nothing is lost. Or run `wakeline restore` with a backup or a "
                f"snapshot, which keeps {self._data} aside.",
            )
        fix = (
            f"See {self.log}. If its data cannot be read, move {self._data} away, "
            "and run `wakeline restore` with a backup or a snapshot."
        )
        return WakelineError(f'it logged "{" / ".join(lines[-3:])}"', fix)

    def _is_of_newer_server(self, logged: list[str]) -> bool:
        if any(map(_TOO_NEW_LINE.search, logged)):
            return True
        # Valkey 9 has a signature of its own, which other servers take for damage.
        for path in self._data.glob("*.base.rdb"):
            with path.open("rb") as file:
                if file.read(6) == b"VALKEY" and any(path.name in line for line in logged):
                    return True
        return False

    def put_data_aside(self) -> Path:
        """Renames the folder of Redis's data, so that it starts empty. Returns the new path."""
        aside = self.folder / f"unreadable-{datetime.now(UTC):%Y-%m-%d_%H-%M-%S}"
        with self.claimed():
            self._data.rename(aside)
        flush(self.folder)
        return aside

    def _unusual_log_lines(self) -> list[str]:
        """What Redis has logged since `prepare`, without the lines of a good start."""
        if not self.log.exists():
            return []
        logged = self.log.read_bytes()[self._log_size_at_start :].decode(errors="replace")
        lines = [_LOG_PREFIX.sub("", line) for line in logged.splitlines()]
        return [line for line in lines if line.strip() and not _ROUTINE_LINE.match(line)]

    def _remote_access(self) -> str:
        """The settings that open a TLS port to invited machines."""
        try:
            return "".join(f"{line}\n" for line in RemoteAccess.of(self._home).settings())
        except WakelineError:  # Redis then starts without the port, and the beat reports the error
            return ""

    def socket(self) -> Path:
        """The path of Redis's socket, which is normally in Redis's folder.

        If that folder cannot hold a socket, the path is WAKELINE_SPARE_SOCKET, which docker compose sets. Without
        that variable, the socket goes into a private folder in /tmp.
        """
        socket = self.folder / "redis.sock"
        spare = os.environ.get("WAKELINE_SPARE_SOCKET")
        if _USABLE_PATH.fullmatch(str(socket)) and not (spare and _refuses_sockets(self.folder)):
            return socket
        if spare:
            return Path(spare)
        name = hashlib.sha256(os.fsencode(self._home.root)).hexdigest()[:16]
        folder = Path("/tmp") / f"wakeline-{os.getuid()}-{name}"
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
            raise WakelineError(f"{folder} is not a folder of yours", "Remove it, or shorten WAKELINE_HOME.")
        return folder / "redis.sock"
