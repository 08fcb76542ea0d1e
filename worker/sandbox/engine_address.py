"""Finds the engine's address, and says how to start the engine that belongs there."""

import os
import shutil
from pathlib import Path
from typing import Any

DOCKER_SOCKET = Path("/var/run/docker.sock")
_ROOTS_PODMAN_SOCKET = Path("/run/podman/podman.sock")


def client_settings() -> dict[str, Any]:
    """Where the `docker` command would look: DOCKER_HOST, then the current context. After those, the usual sockets."""
    from docker.context import ContextAPI
    from docker.utils import kwargs_from_env

    settings: dict[str, Any] = dict(kwargs_from_env())
    if "base_url" in settings:
        return settings
    name = os.environ.get("DOCKER_CONTEXT") or None
    context = ContextAPI.get_context(name)
    if context is None:
        raise ValueError(f"the Docker context {name or 'in use'} does not exist")
    if context.Name == "default" or not context.Host:
        return {**settings, "base_url": f"unix://{_usual_socket()}"}
    return {"base_url": context.Host, "tls": context.TLSConfig or False}


def engine_socket() -> Path | None:
    """The path of the engine's socket, unless it is reached over the network."""
    scheme, _, path = client_settings()["base_url"].partition("://")
    if scheme in ("unix", "http+unix"):
        return Path("/", path)
    return None


def how_to_start(address: str) -> str:
    if not address.endswith("/podman.sock"):
        return "Start Docker, or point DOCKER_HOST or `docker context use` at an engine."
    if address.endswith(f"//{_ROOTS_PODMAN_SOCKET}"):
        return "Turn on Podman's socket with `systemctl enable --now podman.socket`."
    return "Turn on Podman's socket with `systemctl --user enable --now podman.socket`."


def how_to_get_access(address: str) -> str:
    if address.endswith("/podman.sock"):
        return "Unset DOCKER_HOST, and turn on your own Podman with `systemctl --user enable --now podman.socket`."
    return "Add this user to the `docker` group and log in again."


def _usual_socket() -> Path:
    """Docker's, unless this user has only Podman. Jobs do not move to Podman while Docker is merely stopped."""
    if os.access(DOCKER_SOCKET, os.W_OK):
        return DOCKER_SOCKET
    has_docker = _is_installed("dockerd")
    if has_docker and not os.path.exists(DOCKER_SOCKET):
        return DOCKER_SOCKET
    podman = _podman_socket()
    if os.path.exists(podman) or (_is_installed("podman") and not has_docker):
        return podman
    return DOCKER_SOCKET


def _podman_socket() -> Path:
    if os.geteuid() == 0:
        return _ROOTS_PODMAN_SOCKET
    folder = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"
    return Path(folder, "podman", "podman.sock")


def _is_installed(program: str) -> bool:
    return bool(shutil.which(program) or shutil.which(program, path="/usr/sbin:/snap/bin"))
