"""Which machine a job belongs on."""

import re
from contextlib import suppress

from wakeline.common.errors import BadInput
from wakeline.config.home import Profile, machine_name
from wakeline.llm.models import endpoints
from wakeline.model.jobs import Job
from wakeline.operations.grants import manages_jobs
from wakeline.schedules import Watch

_LOOPBACK = re.compile(r"\w+://([^/@]*@)?(localhost|127\.[\d.]+|\[::1\])([:/?]|$)", re.IGNORECASE)


def runs_here(job: Job, profile: Profile) -> bool:
    """Whether this machine's folders and variables are the ones that the job gets."""
    if profile.home.joined:
        return job.queue == machine_name()
    return job.queue == "default"


def tie_to_home(job: Job, profile: Profile) -> str | None:
    """What about the job would mean something else, or nothing, on another machine."""
    watch = job.schedule if isinstance(job.schedule, Watch) else None
    ties = {
        "its `cwd`": job.cwd,
        "its `mounts`": job.mounts,
        "`runtime: host`": job.runtime == "host",
        "its script's path": (job.script or "").startswith(("/", "~")),
        "@reboot": job.schedule.kind == "reboot",
        "what it watches": watch
        and (watch.kind in ("file", "process", "command") or _LOOPBACK.match(watch.subject)),
        # Naming a chat takes its credentials, which do not travel.
        "the agent's tools for jobs and wakes": job.traits.is_wake
        or (job.asks_model and manages_jobs(job, profile)),
        "its model's address": job.asks_model and _has_local_model(job, profile),
    }
    return next((tie for tie, holds in ties.items() if holds), None)


def _has_local_model(job: Job, profile: Profile) -> bool:
    with suppress(BadInput):
        return bool(_LOOPBACK.match(endpoints(profile, job.model)[0].base_url))
    return False
