"""Lists the engine's containers, and finds the one that a name or a compose `project/service` stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wakeline.common.errors import WakelineError, suggestion
from worker.sandbox.container.spec import WORKER_LABEL
from worker.sandbox.engine import Engine

_COMPOSE = "com.docker.compose."


class ContainerDown(WakelineError):
    """The container cannot take a command now. `is_passing` if it looks like a restart."""

    def __init__(self, name: str, cause: str, fix: str, *, is_passing: bool) -> None:
        super().__init__(cause, fix)
        self.name = name
        self.is_passing = is_passing


@dataclass
class ExistingContainer:
    engine: Engine
    row: Mapping[str, Any]  # as the engine lists it

    @property
    def id(self) -> str:
        return str(self.row["Id"])

    @property
    def name(self) -> str:
        # A container that others link to also has names such as /web/db.
        names: list[str] = self.row.get("Names") or [self.id]
        return min(names, key=lambda name: name.count("/")).removeprefix("/")

    @property
    def state(self) -> str:
        """The engine's word, or `starting` if it runs and its health check has not passed yet."""
        if self.row["State"] == "running" and "health: starting" in self.row["Status"]:
            return "starting"
        return str(self.row["State"])

    @property
    def all_labels(self) -> Mapping[str, str]:
        return self.row.get("Labels") or {}

    @cached_property
    def own_labels(self) -> dict[str, str]:
        """The labels that it was given. The engine mixes them with its image's, so those are taken out."""
        with self.engine.api() as api:
            image = api.inspect_image(self.row["ImageID"])  # type: ignore[no-untyped-call]
        brought = (image.get("Config") or {}).get("Labels") or {}
        return {name: value for name, value in self.all_labels.items() if brought.get(name) != value}

    @property
    def is_one_off(self) -> bool:
        """Whether `docker compose run` made it. Such a container has its service's labels, and is not the service."""
        return self.all_labels.get(f"{_COMPOSE}oneoff") == "True"

    @property
    def claimed_service(self) -> str | None:
        project, service = (self.all_labels.get(_COMPOSE + name) for name in ("project", "service"))
        if project and service and not self.is_one_off:
            return f"{project}/{service}"
        return None

    @property
    def service(self) -> str | None:
        """Its `project/service`. An image that compose has built names those too, but has no hash of this container."""
        if self.claimed_service and f"{_COMPOSE}config-hash" in self.own_labels:
            return self.claimed_service
        return None

    def goes_by(self, name: str) -> bool:
        return name == self.name or (name == self.claimed_service and name == self.service)


def list_containers(engine: Engine) -> list[ExistingContainer]:
    """All containers but those that run Wakeline's jobs. The running ones come first, and then in order of name."""
    with engine.api() as api:
        containers = [ExistingContainer(engine, row) for row in api.containers(all=True)]
    others = [container for container in containers if WORKER_LABEL not in container.all_labels]
    return sorted(others, key=lambda container: (container.state != "running", container.name))


def find_running(engine: Engine, name: str) -> ExistingContainer:
    """Raises ContainerDown unless it runs. The engine's own lookup would take a name like `db` for part of an id."""
    containers = list_containers(engine)
    container = next((container for container in containers if container.goes_by(name)), None)
    if container is None:
        known = [word for other in containers for word in (other.name, other.claimed_service) if word]
        fix = suggestion(name, set(known) - {name}) or "Start it, or correct the job's `container`."
        raise ContainerDown(name, f"There is no container {name}", fix, is_passing=False)
    if container.state == "running":
        return container
    # `docker restart` passes through the state `exited`.
    has_just_exited = container.state == "exited" and "second" in container.row["Status"]
    raise ContainerDown(
        name,
        f"The container {name} is not ready: its state is `{container.state}`",
        f"See `docker logs {container.name}`, and start it if it is stopped.",
        is_passing=has_just_exited or container.state in ("created", "restarting", "starting", "removing"),
    )
