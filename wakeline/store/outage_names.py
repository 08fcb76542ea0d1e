"""Outages of what a run depends on: their names, and which runs wait for them to end."""

from wakeline.config.home import machine_name
from wakeline.model.runs import Run, WaitingFor


def model_outage(run: Run) -> str:
    return f"model:{run.profile}:{run.job.model or ''}"


def engine_outage() -> str:
    return f"engine:{machine_name()}"


def what_is_down(outage: str) -> WaitingFor:
    return "model" if outage.startswith("model:") else "engine"


def may_wait(run: Run) -> bool:
    """A person waits for a run by hand or a chat's turn, and `catch_up: skip` asks for no late runs."""
    if run.trigger in ("manual", "chat") or run.job.catch_up == "skip":
        return False
    return run.job.wait_for_outage > 0
