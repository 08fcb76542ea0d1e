"""The connection to the Docker engine. The SDK is imported at the first call, not before."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from wakeline.common.errors import WakelineError

if TYPE_CHECKING:
    from docker import APIClient

_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"
_GREETING_SECONDS = 5  # for the first answer on a new connection
_RECHECK_SECONDS = 3
_CALL_SECONDS = 60  # a busy engine can take this long to start a container


class EngineDown(WakelineError):
    """No engine answers."""


class EngineForbidden(EngineDown):
    """This user may not use the engine. Unlike an outage, that does not pass by itself."""


class EngineRefused(WakelineError):
    """The engine answered with an error. `cause` is its own words."""

    def __init__(self, cause: str, status: int | None) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True)
class EngineInfo:
    """What the engine says about itself when we connect."""

    version: str
    cores: int
    limits_cpu: bool
    rootless: bool
    remaps_users: bool
    socket: Path | None


class Engine:
    """Connects when first used, and again after the connection has failed. Thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._connection: tuple[APIClient, EngineInfo] | None = None
        # Set when a call finds the engine down, and cleared when the engine answers again.
        self.outage: EngineDown | None = None
        self._recheck_at = 0.0

    def info(self) -> EngineInfo:
        _, info = self._connect()
        return info

    @contextmanager
    def api(self) -> Iterator["APIClient"]:
        """The client, with its errors turned into EngineDown and EngineRefused."""
        from http.client import HTTPException

        from docker.errors import APIError, DockerException, StreamParseError
        from urllib3.exceptions import HTTPError

        client, _ = self._connect()
        try:
            yield client
        except APIError as error:
            raise EngineRefused(str(error.explanation or error).strip(), error.status_code) from None
        except (OSError, HTTPError, HTTPException, StreamParseError) as error:
            raise self._note_stopped(error) from None
        except DockerException as error:
            raise EngineRefused(str(error), None) from None

    def probe(self) -> None:
        """Raises EngineDown within seconds if the engine hangs, which any other call takes a minute to show."""
        from docker import APIClient
        from docker.errors import DockerException

        try:
            # Without a version, the client would ask the engine for one. The ping itself needs none.
            with closing(APIClient(**_settings(), version="1.41", timeout=_GREETING_SECONDS)) as client:
                client.get(f"{client.base_url}/_ping", timeout=_GREETING_SECONDS)
        except (DockerException, OSError, ValueError) as error:
            raise self._note_stopped(error) from None

    def _note_stopped(self, error: Exception) -> EngineDown:
        self._connection = None
        cause = f"The Docker engine stopped answering: {_root_cause(error)}"
        self.outage = EngineDown(cause, "Start Docker, and see its log if it did not stop on purpose.")
        return self.outage

    def recheck(self) -> None:
        """Cheap to call often. Ends the outage if the engine is back."""
        if self.outage and time.monotonic() >= self._recheck_at:
            with suppress(EngineDown):
                self._connect()
            self._recheck_at = time.monotonic() + _RECHECK_SECONDS

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            client, _ = connection
            client.close()

    def _connect(self) -> tuple["APIClient", EngineInfo]:
        with self._lock:
            try:
                connection = self._connection = self._connection or _new_connection()
            except EngineDown as error:
                self.outage = error
                raise
            self.outage = None
            return connection


def _new_connection() -> tuple["APIClient", EngineInfo]:
    from docker import APIClient
    from docker.errors import DockerException

    address = "the configured address"
    try:
        settings = _settings()
        address = settings["base_url"].replace("http+unix://", "unix://")
        client = APIClient(**settings, version="auto", timeout=_GREETING_SECONDS, max_pool_size=256)
        info = client.info()
    except (DockerException, OSError, ValueError) as error:
        root = _root_cause(error)
        cause = f"No Docker engine answers at {address}: {root}"
        if isinstance(root, PermissionError):
            raise EngineForbidden(cause, "Add this user to the `docker` group and log in again.") from None
        raise EngineDown(
            cause, "Start Docker, or point DOCKER_HOST or `docker context use` at an engine."
        ) from None
    client.timeout = _CALL_SECONDS
    security = " ".join(info.get("SecurityOptions") or ())
    socket = None
    if address.startswith("unix://"):
        socket = Path("/", address.removeprefix("unix://"))
    return client, EngineInfo(
        version=info["ServerVersion"],
        cores=info["NCPU"],
        limits_cpu=info.get("CpuCfsQuota", True),
        rootless="name=rootless" in security,
        remaps_users="name=userns" in security,
        socket=socket,
    )


def _settings() -> dict[str, Any]:
    """Where the `docker` command would look: DOCKER_HOST, then the current context."""
    from docker.context import ContextAPI
    from docker.utils import kwargs_from_env

    settings: dict[str, Any] = dict(kwargs_from_env())
    if "base_url" in settings:
        return settings
    name = os.environ.get("DOCKER_CONTEXT") or None
    context = ContextAPI.get_context(name)
    if context is None:
        raise ValueError(f"the Docker context {name or 'in use'} does not exist")
    if context.Name == "default":
        return {**settings, "base_url": _DEFAULT_ADDRESS}
    return {"base_url": context.Host or _DEFAULT_ADDRESS, "tls": context.TLSConfig or False}


def _root_cause(error: BaseException) -> BaseException:
    """The first error of the chain. The SDK wraps a plain "No such file" in three layers of reprs."""
    if error.__cause__:
        return _root_cause(error.__cause__)
    if error.__context__ and not error.__suppress_context__:
        return _root_cause(error.__context__)
    return error
