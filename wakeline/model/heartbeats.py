"""What a running service reports in its heartbeat, and the warnings for a service that is missing."""

from collections.abc import Sequence
from typing import Literal

from wakeline.common.containment import contained
from wakeline.model.runs import Record, Time

ServiceKind = Literal["beat", "worker", "bridge"]


class Service(Record):
    id: str
    kind: ServiceKind
    machine: str
    pid: int
    version: str
    state: Literal["working", "starting", "draining"] = "working"
    queues: tuple[str, ...] = ()
    slots: int | None = None  # how many commands a worker can run at once
    running: int | None = None
    seat: str | None = None  # a worker's stable id, which the worker that replaces it inherits
    # True after `worker drain`. It differs from the state `draining`, which a stopping worker has too.
    drained: bool = False
    contained: bool = False  # in a container, so it runs no host jobs
    doubts_clock: bool = False  # a beat that fires nothing, because Redis's clock has just leapt ahead
    troubles: tuple[str, ...] = ()
    seen_at: Time | None = None


def missing_services(services: Sequence[Service], kinds: Sequence[str]) -> list[str]:
    """A sentence and its fix for each of these kinds of service that is not working."""
    working = {service.kind for service in services if service.state == "working"}
    fixes: dict[str, str] = {service.kind: _how_to_resume(service) for service in services if service.drained}
    return [
        f"No {kind} is working. {fixes.get(kind) or _how_to_start(kind)}"
        for kind in kinds
        if kind not in working
    ]


def is_served(queue: str, services: Sequence[Service]) -> bool:
    return any(queue in service.queues for service in services if service.state == "working")


def unserved_queue_warning(queue: str, services: Sequence[Service] = ()) -> str:
    """The warning, with its fix, for a queue that no worker serves."""
    drained = [service for service in services if service.drained and queue in service.queues]
    if drained:
        return f"No worker serves queue {queue}. {_how_to_resume(drained[0])}"
    return f"No worker serves queue {queue}. Start `wakeline worker --queues {queue}`, or change the job's `queue`."


def _how_to_start(kind: str) -> str:
    if contained():
        services = "beat bridge" if kind == "bridge" else kind  # it is in `beat`, unless they run apart
        return f"See `docker compose logs {services}`, or run `docker compose up -d`."
    return f"Run `wakeline up`, or `wakeline {kind}`."


def _how_to_resume(worker: Service) -> str:
    return f"Worker {worker.id} is drained; `wakeline worker resume {worker.machine}` ends that."
