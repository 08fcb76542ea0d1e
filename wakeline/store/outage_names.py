"""Names the outages of a model, an engine, a container or the job image, and says which runs may wait."""

from typing import cast

from wakeline.config.home import machine_name
from wakeline.model.runs import Run, WaitingFor


def model_outage(run: Run) -> str:
    return f"model:{run.profile}:{run.job.model or ''}"


def engine_outage() -> str:
    return f"engine:{machine_name()}"


def container_outage(container: str) -> str:
    return f"container:{machine_name()}:{container}"


def image_outage() -> str:
    return f"image:{machine_name()}"


def what_is_down(outage: str) -> WaitingFor:
    kind, _, _ = outage.partition(":")
    return cast(WaitingFor, kind)


def may_wait(run: Run) -> bool:
    """Whether the run may wait for an outage to end, instead of failing at once.

    It may not if a person is waiting for it, or if its job wants no late runs.
    """
    if run.trigger in ("manual", "chat") or run.job.catch_up == "skip":
        return False
    return run.job.wait_for_outage > 0
