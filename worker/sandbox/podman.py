"""A client for Podman, which speaks Docker's API well enough, except to create, list and remove containers.

Its version of Docker's create call leaves /run and /var/tmp writable, and cannot mount a path that has a comma. So the
request is translated for Podman's own API, which has a setting for everything that the sandbox needs.
"""

import time
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from docker import APIClient
from docker.errors import create_api_error_from_http_exception
from docker.utils import convert_filters
from requests import HTTPError

from worker.sandbox.engine_address import engine_socket
from worker.sandbox.engine_info import EngineInfo

_CREATE_SECONDS = 600  # for the first container of a `keep-id` user, Podman copies the image
_CPU_PERIOD = 100_000  # microseconds
_LINUX_SIGNALS = {"SIGTERM": 15, "SIGURG": 23}  # a worker on macOS has other numbers
_SHARED_MEMORY = ["rw", "noexec", "nosuid", "nodev", "mode=1777", "size=64m"]  # as Docker mounts /dev/shm


class PodmanClient(APIClient):
    @cached_property
    def description(self) -> EngineInfo:
        """From Podman's own `info`. The one that imitates Docker's is wrong about the limits that can be set."""
        info = self._call("GET", "info")
        host = info["host"]
        rootless = host["security"]["rootless"]
        controllers = host.get("cgroupControllers") or ()
        if rootless and (host["cgroupVersion"], host["cgroupManager"]) != ("v2", "systemd"):
            controllers = ()  # nothing gives this user a cgroup, and Podman then ignores every limit
        return EngineInfo(
            name="Podman",
            version=info["version"]["Version"],
            cores=host["cpus"],
            controllers=frozenset(controllers),
            rootless=rootless,
            remaps_users=False,
            socket=engine_socket(),
        )

    def create_container_from_config(
        self, config: dict[str, Any], name: str | None = None, platform: str | None = None
    ) -> dict[str, Any]:
        request = translate(config, self.description.rootless)
        return dict(self._call("POST", "containers/create", {"name": name, **request}, _CREATE_SECONDS))

    def containers(self, *_: Any, **options: Any) -> Any:
        """From Podman's own list. Its copy of Docker's fails as a whole while one container is half removed."""
        filters = convert_filters(options.get("filters") or {})
        query = urlencode({"all": int(options.get("all", False)), "filters": filters})
        return [_as_docker_lists(row) for row in self._call("GET", f"containers/json?{query}")]

    def remove_container(
        self, container: Any, v: bool = False, link: bool = False, force: bool = False
    ) -> None:
        """Kills it at once, as Docker does. Podman would first wait for the container's stop timeout."""
        self._call(
            "DELETE", f"containers/{container}?force={int(force)}&v={int(v)}&volumes={int(v)}&timeout=0"
        )

    def _call(self, method: str, path: str, body: dict[str, Any] | None = None, seconds: int = 0) -> Any:
        url = f"{self.base_url}/v4.0.0/libpod/{path}"
        response = self.request(method, url, json=body, timeout=seconds or self.timeout)
        try:
            response.raise_for_status()
        except HTTPError as error:
            create_api_error_from_http_exception(error)  # raises it
        return response.json() if response.content else None


def _as_docker_lists(row: dict[str, Any]) -> dict[str, Any]:
    """Gives the state, and the two things that existing/containers.py reads in the status, in Docker's words."""
    state = status = row["State"]
    if state == "stopped":  # and not yet cleaned up
        state = "exited"
    if state == "running" and row.get("Status") == "starting":
        status = "Up (health: starting)"
    if state == "exited" and time.time() - row["ExitedAt"] < 60:
        status = "Exited seconds ago"
    return {**row, "State": state, "Status": status}


def translate(config: dict[str, Any], is_rootless: bool) -> dict[str, Any]:
    """Podman's request for the container that `engine_config` in container/spec.py describes to Docker."""
    host = config["HostConfig"]
    volumes = [_volume(mount) for mount in host["Mounts"] if mount["Type"] == "volume"]
    user_namespace = {"nsmode": "host"}
    uid, _, gid = config["User"].partition(":")
    if is_rootless and uid != "0" and not volumes:
        # The job's files would belong to a subordinate id. In a volume they must, as other containers' files do.
        user_namespace = {"nsmode": "keep-id", "value": f"uid={uid},gid={gid}"}
    return {
        "image": config["Image"],
        "entrypoint": config["Entrypoint"],
        "env": dict(entry.split("=", 1) for entry in config["Env"]),
        "work_dir": config["WorkingDir"],
        "user": config["User"],
        "userns": user_namespace,
        "labels": config["Labels"],
        "healthconfig": config["Healthcheck"],
        "stdin": config["OpenStdin"],
        "stop_signal": _LINUX_SIGNALS[config.get("StopSignal", "SIGTERM")],
        "stop_timeout": config.get("StopTimeout"),
        "remove": host["AutoRemove"],
        "init": host["Init"],
        "log_configuration": {"driver": host["LogConfig"]["Type"]},
        "read_only_filesystem": host["ReadonlyRootfs"],
        "cap_drop": host["CapDrop"],
        "cap_add": host["CapAdd"],
        "no_new_privileges": "no-new-privileges" in host["SecurityOpt"],
        "ipcns": {"nsmode": host["IpcMode"]},
        "resource_limits": _limits(host),
        "mounts": _binds(host) + _scratch(host),
        "volumes": volumes,
        **_network(host["NetworkMode"]),
        # The rest turns off what Podman would add by itself, or from the user's containers.conf.
        "read_write_tmpfs": False,
        "privileged": False,
        "pidns": {"nsmode": "private"},
        "systemd": "false",
        "httpproxy": False,
        "env_host": False,
        "unsetenv": ["container"],
        "manage_password": False,
        "selinux_opts": ["disable"],  # or the job could not open its folder until that was relabelled
    }


def _limits(host: dict[str, Any]) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if "Memory" in host:
        limits["memory"] = {"limit": host["Memory"], "swap": host["MemorySwap"]}
    if "NanoCpus" in host:
        limits["cpu"] = {"period": _CPU_PERIOD, "quota": host["NanoCpus"] * _CPU_PERIOD // 10**9}
    if "PidsLimit" in host:
        limits["pids"] = {"limit": host["PidsLimit"]}
    return limits


def _binds(host: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        _mount("bind", mount["Source"], mount["Target"], ["rbind", _access(mount)])
        for mount in host["Mounts"]
        if mount["Type"] == "bind"
    ]


def _scratch(host: dict[str, Any]) -> list[dict[str, Any]]:
    folders = {target: options.split(",") for target, options in host["Tmpfs"].items()}
    if not any(mount["Target"] in ("/dev", "/dev/shm") for mount in host["Mounts"]):
        folders["/dev/shm"] = _SHARED_MEMORY  # Podman's own is read-only, like the image
    if not _limits(host):
        # The container has no cgroup. It would see another's counters there, in a folder that runc leaves writable.
        folders["/sys/fs/cgroup"] = ["ro"]
    mounts = []
    for target, options in folders.items():
        kept = [option for option in options if not option.startswith(("uid=", "gid="))]
        if kept != options:
            kept.append("U")  # Podman's word for "owned by the container's user"
        mounts.append(_mount("tmpfs", "tmpfs", target, [*kept, "notmpcopyup"]))
    return mounts


def _mount(kind: str, source: str, target: str, options: list[str]) -> dict[str, Any]:
    return {"type": kind, "source": source, "destination": target, "options": options}


def _volume(mount: dict[str, Any]) -> dict[str, Any]:
    return {"Name": mount["Source"], "Dest": mount["Target"], "Options": ["nocopy", _access(mount)]}


def _access(mount: dict[str, Any]) -> str:
    return "ro" if mount["ReadOnly"] else "rw"


def _network(name: str) -> dict[str, Any]:
    if name in ("none", "host"):
        return {"netns": {"nsmode": name}}
    if name == "bridge":
        return {"netns": {"nsmode": "private"}}  # what `podman run` gives: without root, that is no bridge
    return {"netns": {"nsmode": "bridge"}, "Networks": {name: {}}}
