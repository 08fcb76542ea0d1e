"""Lists the capabilities that a job needs, so that a worker that is too old leaves the job to a newer one.

A capability is the name of a field, of a kind of job or of a kind of trigger. Those of the first release are
left out, since every worker has them, and so most jobs need nothing.
"""

from functools import cache
from typing import get_args

from wakeline.model.budgets import Budget
from wakeline.model.jobs import Job, Until
from wakeline.model.kinds import Kind
from wakeline.schedules import After, Cron, Hook, Interval, Manual, Once, Ping, Reboot, Watch
from wakeline.schedules.models import Recurrence

_SCHEDULES = (Cron, Recurrence, Interval, Once, Reboot, Watch, After, Manual, Hook, Ping)
# What every worker can do. Never add to this list: workers of the first release lack anything newer.
_FIRST_RELEASE = frozenset(
    """
    id name description kind schedule tz command shell script args interpreter text prompt note session skills
    model toolsets context_from budget manage_jobs made_by made_env cwd env env_allowlist timeout keep_children
    runtime image mounts memory cpus network fresh queue overlap catch_up retries retry_delay pause_after repeat
    until deliver origin chat silent format dedup quiet_hours urgent
    budget.run_tokens budget.run_cost budget.daily_tokens budget.daily_cost
    until.expires until.max_fires until.done
    schedule.kind schedule.display schedule.expr schedule.anchor schedule.seconds schedule.run_at schedule.subject
    schedule.matching schedule.ignoring schedule.selector schedule.json_path schedule.every schedule.minutes
    kind:prompt kind:wake kind:shell kind:script kind:message kind:chat
    trigger:cron trigger:interval trigger:once trigger:reboot trigger:file trigger:process trigger:url
    trigger:command trigger:event trigger:silence
    """.split()  # noqa: SIM905
)


def needs_of(job: Job) -> list[str]:
    """The capabilities that a worker must have to run this job."""
    fields = job.model_dump(exclude_defaults=True)
    names = {*fields, f"kind:{job.kind}", f"trigger:{job.schedule.kind}"}
    for group in ("schedule", "until", "budget"):
        names.update(f"{group}.{name}" for name in fields.get(group, ()))
    return sorted(names - _FIRST_RELEASE)


@cache
def own_capabilities() -> list[str]:
    """The capabilities that a worker of this release has."""
    names = {*Job.model_fields, *(f"kind:{kind}" for kind in get_args(Kind))}
    names.update(f"until.{name}" for name in Until.model_fields)
    names.update(f"budget.{name}" for name in Budget.model_fields)
    for schedule in _SCHEDULES:
        names.update(f"schedule.{name}" for name in schedule.model_fields)
        names.update(f"trigger:{kind}" for kind in get_args(schedule.model_fields["kind"].annotation))
    return sorted(names - _FIRST_RELEASE)
