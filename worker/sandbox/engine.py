"""The connection to the engine, Docker or Podman. The SDK is imported at the first call, not before."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING

from wakeline.common.errors import WakelineError
from worker.sandbox.engine_address import client_settings, engine_socket, how_to_get_access, how_to_start
from worker.sandbox.engine_info import EngineInfo

if TYPE_CHECKING:
    from docker import APIClient

_COMMON_API = "1.41"  # Docker 20.10 and Podman 4 have it. Without a version, a client first asks for one.
_MAX_CONNECTIONS = 256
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


class Engine:
    """Connects when first used, and again after the connection has failed. Thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._client: APIClient | None = None
        self._info_lock = Lock()
        self.known_info: EngineInfo | None = (
            None  # asked for only when needed, since Podman takes a second to say
        )
        # Set when a call finds the engine down, and cleared when the engine answers again.
        self.outage: EngineDown | None = None
        self._recheck_at = 0.0

    def info(self) -> EngineInfo:
        client = self._connect()
        info = self.known_info
        if info:
            return info
        with self._info_lock, self.api():
            self.known_info = self.known_info or _describe(client)
            return self.known_info

    @contextmanager
    def api(self) -> Iterator["APIClient"]:
        """The client, with its errors turned into EngineDown and EngineRefused."""
        from http.client import HTTPException

        from docker.errors import APIError, DockerException, StreamParseError
        from urllib3.exceptions import HTTPError

        client = self._connect()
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
        from docker.errors import DockerException

        try:
            _ping()
        except (DockerException, OSError, ValueError) as error:
            raise self._note_stopped(error) from None

    def _note_stopped(self, error: Exception) -> EngineDown:
        self._client = None
        cause = f"The Docker engine stopped answering: {_root_cause(error)}"
        self.outage = EngineDown(
            cause, "Start Docker or Podman, and see its log if it did not stop on purpose."
        )
        return self.outage

    def recheck(self) -> None:
        """Cheap to call often. Ends the outage if the engine is back."""
        if self.outage and time.monotonic() >= self._recheck_at:
            with suppress(EngineDown):
                self._connect()
            self._recheck_at = time.monotonic() + _RECHECK_SECONDS

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _connect(self) -> "APIClient":
        with self._lock:
            client = self._client
            if client is None:
                self.known_info = None
                try:
                    client = self._client = _new_client()
                except EngineDown as error:
                    self.outage = error
                    raise
            self.outage = None
            return client


def _new_client() -> "APIClient":
    from docker import APIClient
    from docker.errors import DockerException

    from worker.sandbox.podman import PodmanClient

    address = "the configured address"
    try:
        settings = client_settings()
        address = settings["base_url"].replace("http+unix://", "unix://")
        settings |= {"timeout": _GREETING_SECONDS, "max_pool_size": _MAX_CONNECTIONS}
        if "Libpod-Api-Version" in _ping():
            client: APIClient = PodmanClient(**settings, version=_COMMON_API)
        else:
            client = APIClient(**settings, version="auto")
    except (DockerException, OSError, ValueError) as error:
        root = _root_cause(error)
        cause = f"No Docker engine answers at {address}: {root}"
        if isinstance(root, PermissionError):
            raise EngineForbidden(cause, how_to_get_access(address)) from None
        raise EngineDown(cause, how_to_start(address)) from None
    client.timeout = _CALL_SECONDS
    return client


def _ping() -> Mapping[str, str]:
    """Returns the headers of the engine's answer."""
    from docker import APIClient

    with closing(APIClient(**client_settings(), version=_COMMON_API, timeout=_GREETING_SECONDS)) as client:
        return client.get(f"{client.base_url}/_ping", timeout=_GREETING_SECONDS).headers


def _describe(client: "APIClient") -> EngineInfo:
    from worker.sandbox.podman import PodmanClient

    if isinstance(client, PodmanClient):
        return client.description
    info = client.info()
    security = " ".join(info.get("SecurityOptions") or ())
    flags = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "pids": "PidsLimit"}
    return EngineInfo(
        name="Docker",
        version=info["ServerVersion"],
        cores=info["NCPU"],
        controllers=frozenset(name for name, flag in flags.items() if info.get(flag, True)),
        rootless="name=rootless" in security,
        remaps_users="name=userns" in security,
        socket=engine_socket(),
    )


def _root_cause(error: BaseException) -> BaseException:
    """The first error of the chain. The SDK wraps a plain "No such file" in three layers of reprs."""
    if error.__cause__:
        return _root_cause(error.__cause__)
    if error.__context__ and not error.__suppress_context__:
        return _root_cause(error.__context__)
    return error
