"""Checks a job against this machine and profile before it is saved.

`unmet_needs` finds what the job cannot run without. The other functions return warnings, which stop nothing.
"""

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from wakeline.access.folders import placement_for
from wakeline.access.programs import argv_for, missing_variables
from wakeline.access.watch_access import check_watch, written_path, written_secret_warnings
from wakeline.common.containment import NATIVE_WORKER
from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput, NotSetUp, quoted, suggestion
from wakeline.common.pipelines import has_pipe, with_pipefail
from wakeline.llm.models import endpoints
from wakeline.llm.remote.fit import check_agent_fit, session_cautions, session_surprises
from wakeline.llm.skills import find_skill
from wakeline.model.jobs import Job
from wakeline.model.targets import split_targets
from wakeline.model.tools import BUILT_IN
from wakeline.operations.approval_checks import approval_warnings, check_approval_rules
from wakeline.operations.audit import audit_profile
from wakeline.operations.context import Context
from wakeline.operations.hooks import check_hook
from wakeline.operations.placement import runs_here, tie_to_home
from wakeline.schedules import Hook, Watch
from wakeline.schedules.gaps import longest_gap
from wakeline.schedules.warnings import schedule_warnings

_SANDBOX_FIELDS = (
    "cwd",
    "env",
    "env_allowlist",
    "runtime",
    "image",
    "mounts",
    "memory",
    "cpus",
    "fresh",
    "user",
)


def unmet_needs(context: Context, job: Job, *, lenient: bool = False) -> list[BadInput]:
    """An error for each thing that the job needs and that is not set up yet, such as a script or a platform.

    Any other BadInput is raised. With `lenient` it is listed instead, which is safe because a worker makes the same
    checks before each run.
    """
    profile = context.profile
    needs: list[Callable[[], object]] = [
        partial(_check_target, context, job, field, text)
        for field in ("deliver", "alert_to")
        for text in split_targets(getattr(job, field) or "")
    ]
    if job.waits_for_digest and not profile.home.joined:  # only the home knows the times
        needs.append(partial(_check_digest_times, context))
    # Another queue's folders are on another machine, whose worker checks them.
    if job.uses_sandbox and runs_here(job, profile):
        needs.append(lambda: argv_for(job, placement_for(job, profile), profile))
    if isinstance(job.schedule, Watch):
        needs.append(partial(_check_watcher, context, job))
    if isinstance(job.schedule, Hook):
        needs.append(partial(check_hook, context, job, job.schedule))
    if job.asks_model:
        needs.append(partial(_check_model, context, job))
        needs += [partial(find_skill, profile, name) for name in job.skills]
        needs.append(partial(_check_toolsets, context, job))
        needs.append(partial(check_approval_rules, context, job))
    unmet: list[BadInput] = []
    for need in needs:
        try:
            need()
        except BadInput as error:
            if not (lenient or isinstance(error, NotSetUp)):
                raise
            unmet.append(error)
    return unmet


def _check_target(context: Context, job: Job, field: str, text: str) -> None:
    try:
        context.routes.resolve(text, job.origin)
    except BadInput as error:
        if context.profile.home.joined and isinstance(error, NotSetUp):
            return  # the home's bridge sends it, with the home's credentials
        raise type(error)(error.cause, error.fix, field=field) from None


def _check_digest_times(context: Context) -> None:
    if not context.profile.settings.delivery.digest:
        fix = f'Set `delivery.digest` in {context.profile.config_file}, for example to ["08:00", "18:00"].'
        raise NotSetUp("the profile has no times for a digest", fix, field="digest")


def _check_model(context: Context, job: Job) -> None:
    endpoint = endpoints(context.profile, job.model)[0]
    if endpoint.is_agent:
        check_agent_fit(job, context.profile, endpoint)


def _check_watcher(context: Context, job: Job) -> None:
    if job.schedule.kind == "silence":
        _check_chat_is_received(context, job)
    elif job.queue == "any" or (job.queue == "default" and not context.profile.home.joined):
        check_watch(job, context.profile)


def _check_chat_is_received(context: Context, job: Job) -> None:
    """Raises unless Wakeline receives the chat's messages. Without them it cannot notice a silence."""
    platform, _, _ = (job.chat or "").partition(":")
    if platform == "local":
        return
    fix = context.platforms.why_not_receiving(platform, context.profile.credentials)
    if not fix:
        return
    cause = f"Wakeline does not hear {platform} messages, so it cannot tell when that chat is silent"
    if platform in context.platforms.receiving_names():
        raise NotSetUp(cause, fix, field="schedule")
    raise BadInput(cause, fix, field="schedule")


def _check_toolsets(context: Context, job: Job) -> None:
    """Refuses an unknown toolset. If plugins are enabled any name passes, since only a worker knows their toolsets."""
    settings = context.profile.settings
    known = {*BUILT_IN, *(f"mcp-{server}" for server in settings.mcp_servers)}
    for name in job.toolsets or ():
        if name not in known and not settings.plugins.active and not name.startswith("mcp-"):
            fix = suggestion(name, known) or f"Use {', '.join(sorted(known))}, or enable its plugin."
            raise BadInput(f"there is no toolset {quoted(name)}", fix, field="toolsets")


def cautions(context: Context, job: Job) -> list[str]:
    """Warnings about unset variables, and about the job's session in Hermes or OpenClaw."""
    profile, warnings = context.profile, []
    if runs_here(job, profile):
        for name in missing_variables(job, profile):
            warnings.append(f"env_allowlist: {name} is not set. Add it to {profile.env_file}.")
    return [*warnings, *session_cautions(job, profile)]


def placement_warnings(context: Context, job: Job) -> list[str]:
    """Warnings that a worker of the job's queue may not be able to run it."""
    profile, found = context.profile, []
    if job.queue == "any" and (tie := tie_to_home(job, profile)):
        found.append(
            f"Any machine may run this job, and {tie} may not work there. `--queue default` keeps it here."
        )
    if job.queue == "any" and job.script and not (profile.scripts / os.path.expanduser(job.script)).is_file():
        found.append(f"script: {quoted(job.script)} is not in {profile.scripts}.")
    if job.uses_sandbox and not job.container and (job.runtime or profile.sandbox.runtime) == "host":
        workers = context.store.services.alive()
        if any(worker.contained and job.queue in worker.queues for worker in workers):
            found.append(
                f"The worker of queue {job.queue} is in a container, and fails host jobs. {NATIVE_WORKER}"
            )
    return found


def success_hints(job: Job) -> list[str]:
    """Warnings that a failed run may count as a success, or that a healthy job may raise an alert."""
    return [*_unchecked_pipe(job), *expect_every_warnings(job)]


def _unchecked_pipe(job: Job) -> list[str]:
    command = job.command
    if not isinstance(command, str) or job.pipefail or job.verify:
        return []
    if "pipefail" in command or not has_pipe(command):
        return []
    option = "`pipefail: true` (--pipefail)"
    try:
        with_pipefail([job.shell or "bash"])
    except BadInput:
        option = "`shell: /bin/bash` and `pipefail: true` (--shell /bin/bash --pipefail)"
    return [
        "pipefail: the command has a pipe, and a run succeeds even if a stage before the last one fails. "
        f"Add {option}, or a `verify` command that checks the result."
    ]


def expect_every_warnings(job: Job) -> list[str]:
    """A warning if `expect_every` would raise an alert between two good runs."""
    if job.expect_every is None:
        return []
    gap = longest_gap(job.schedule, job.zone, datetime.now(job.zone).date())
    if gap is None or gap <= job.expect_every:
        return []
    return [
        f"expect_every: {format_duration(job.expect_every)} is shorter than the longest gap in the schedule, "
        f"{format_duration(gap)}, so you would be alerted although every run succeeds. Give it more than that."
    ]


def time_warnings(job: Job, now: datetime) -> list[str]:
    """Warnings about a schedule or a zone that is legal, but probably not meant."""
    return [f"schedule: {warning}" for warning in schedule_warnings(job.schedule, job.zone, now)]


def surprises(context: Context, job: Job) -> list[str]:
    """Warnings about what is allowed, but may not be what the job's author meant."""
    return [
        *time_warnings(job, context.store.now()),
        *session_surprises(job, context.profile),
        *placement_warnings(context, job),
        *success_hints(job),
        *approval_warnings(context, job),
        *_reaches_nobody(job),
        *_digest_warnings(job),
        *_unused_sandbox_fields(job),
        *_unknown_context_jobs(context, job),
        *_missing_watched_file(context, job),
        *written_secret_warnings(job),
        *_event_never_raised(context, job),
        *_unknown_mcp_servers(context, job),
        *_shared_name(context, job),
        *_misspelt_lock(context, job),
    ]


def _reaches_nobody(job: Job) -> Iterator[str]:
    if job.deliver != "local":
        return
    if job.traits.sends_fixed_text:
        yield "This message reaches nobody. Add --deliver."
    elif job.always_send and not job.traits.is_wake:
        yield "always_send: its reports reach nobody. Add --deliver."


def _digest_warnings(job: Job) -> Iterator[str]:
    if not job.digest:
        return
    if job.urgent:
        yield "digest: the job is also `urgent`, so its results do not wait."
    elif job.deliver == "local":
        yield "digest: the job has no chat, so it is in no digest. Add --deliver."
    elif job.quiet_hours:
        yield "quiet_hours: they hold only its alerts. The digest follows `delivery.quiet_hours`."


def _unused_sandbox_fields(job: Job) -> Iterator[str]:
    if job.uses_sandbox or isinstance(job.schedule, Watch):
        return
    unused = [name for name in _SANDBOX_FIELDS if getattr(job, name)]
    if unused:
        yield f"A message job runs no command, so it does not use {', '.join(unused)}."


def _unknown_context_jobs(context: Context, job: Job) -> Iterator[str]:
    jobs, profile = context.store.jobs, context.profile.name
    for source in set(job.context_from) - {"self"}:
        if not jobs.get(profile, source) and not jobs.named(profile, source):
            yield f"context_from: there is no job {quoted(source)} yet."


def _missing_watched_file(context: Context, job: Job) -> Iterator[str]:
    watch = job.schedule
    if isinstance(watch, Watch) and watch.reads_file and runs_here(job, context.profile):
        path = written_path(job, watch, context.profile)
        if not os.path.lexists(path):
            yield f"schedule: {path} does not exist yet, so the watcher waits for it. Check the spelling."


def _event_never_raised(context: Context, job: Job) -> Iterator[str]:
    """Warns if the job waits for an event that cannot come, or for a job that will not run.

    The auditor would report this a little later, but the mistake is easiest to mend now.
    """
    if job.schedule.kind not in ("event", "after"):
        return
    for finding in audit_profile(context.store, context.profile, [job.id], whole_home=False):
        if finding.job_id == job.id and finding.kind == "trigger":
            yield finding.text


def _unknown_mcp_servers(context: Context, job: Job) -> Iterator[str]:
    servers = {f"mcp-{name}" for name in context.profile.settings.mcp_servers}
    for name in job.toolsets or ():
        if name.startswith("mcp-") and name not in servers:
            yield f"toolsets: {name} is not in `mcp_servers` yet."


def _misspelt_lock(context: Context, job: Job) -> Iterator[str]:
    if not job.lock:
        return
    others = (stored.job for stored in context.store.jobs.all(context.profile.name))
    known = {other.lock for other in others if other.lock and other.id != job.id}
    known.update(context.profile.usable_settings.locks)
    hint = suggestion(job.lock, known)
    if hint and job.lock not in known:
        yield f"lock: no other job has the lock {job.lock}. {hint}"


def _shared_name(context: Context, job: Job) -> Iterator[str]:
    if len(context.store.jobs.named(context.profile.name, job.name)) > 1:
        yield f"Another job has this name, so use this one's id: {job.id}."
