"""Translates a path inside the worker's own container, as under compose, to the path on the machine.

The engine reads the source of a mount as a path of the machine, also when the worker that asks is in a container.
"""

import re
import socket
from functools import cache
from pathlib import Path

from wakeline.common.containment import contained
from wakeline.common.errors import WakelineError
from worker.sandbox.container.layout import nearest
from worker.sandbox.engine import Engine, EngineRefused

# Docker and Podman both mount the container's /etc/hostname from a folder that has its id.
_OWN_ID = re.compile(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ")


def machine_path(engine: Engine, path: str) -> str:
    if not contained():
        return path
    sources = _own_mounts(engine)
    target = nearest(Path(path), sources)
    if target is None:
        raise WakelineError(
            f"{path} is inside the worker's container, and not on the machine",
            "Mount its folder in docker-compose.override.yml, as docs/deploy.md shows.",
        )
    return str(sources[target] / Path(path).relative_to(target))


@cache
def _own_mounts(engine: Engine) -> dict[Path, Path]:
    """The mounts of the worker's own container: each path inside it -> its source on the machine."""
    found = _OWN_ID.search(Path("/proc/self/mountinfo").read_text(errors="replace"))
    own_id = found[1] if found else socket.gethostname()
    try:
        with engine.api() as api:
            mounts = api.inspect_container(own_id)["Mounts"]
    except EngineRefused as error:
        raise WakelineError(
            f"The engine does not know the worker's own container: {error.cause}",
            "Give the worker the socket of the engine that runs it.",
        ) from None
    return {Path(mount["Destination"]): Path(mount["Source"]) for mount in mounts if mount.get("Source")}
