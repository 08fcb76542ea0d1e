"""Whether a job can work here, beyond what its fields alone tell."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial

from wakeline.access.folders import place
from wakeline.access.programs import argv_for, missing_variables
from wakeline.access.watch_access import check_watch, written_path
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
from wakeline.operations.audit import audit_profile
from wakeline.operations.context import Context
from wakeline.operations.placement import runs_here, tie_to_home
from wakeline.schedules import Watch
from wakeline.schedules.gaps import longest_gap

_SANDBOX_FIELDS = ("cwd", "env", "env_allowlist", "runtime", "image", "mounts", "memory", "cpus", "fresh")


def unmet_needs(context: Context, job: Job, *, lenient: bool = False) -> list[BadInput]:
    """What the job needs and is not here yet. What cannot work here is raised, or listed too if `lenient`.

    A worker makes the same checks before each run, so a job that is let in leniently gains nothing by it.
    """
    profile = context.profile
    needs: list[Callable[[], object]] = [
        partial(_check_target, context, job, field, text)
        for field in ("deliver", "alert_to")
        for text in split_targets(getattr(job, field) or "")
    ]
    # Another queue's folders are on another machine, whose worker checks them.
    if job.uses_sandbox and runs_here(job, profile):
        needs.append(lambda: argv_for(job, place(job, profile), profile))
    if isinstance(job.schedule, Watch):
        needs.append(partial(_check_watcher, context, job))
    if job.asks_model:
        needs.append(partial(_check_model, context, job))
        needs += [partial(find_skill, profile, name) for name in job.skills]
        needs.append(partial(_check_toolsets, context, job))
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


def _check_model(context: Context, job: Job) -> None:
    if (endpoint := endpoints(context.profile, job.model)[0]).is_agent:
        check_agent_fit(job, context.profile, endpoint)


def _check_watcher(context: Context, job: Job) -> None:
    platform = (job.chat or "").partition(":")[0]
    if job.schedule.kind != "silence":
        if job.queue == "any" or (job.queue == "default" and not context.profile.home.joined):
            check_watch(job, context.profile)
    elif platform != "local" and (
        why := context.platforms.why_unheard(platform, context.profile.credentials)
    ):
        error = NotSetUp if platform in context.platforms.heard() else BadInput
        raise error(
            f"Wakeline does not hear {platform}, so it cannot tell a silence there", why, field="schedule"
        )


def _check_toolsets(context: Context, job: Job) -> None:
    """Only a worker, which loads the plugins, knows all toolsets. Without plugins a wrong name is plain."""
    settings = context.profile.settings
    known = {*BUILT_IN, *(f"mcp-{server}" for server in settings.mcp_servers)}
    for name in job.toolsets or ():
        if name not in known and not settings.plugins.enabled and not name.startswith("mcp-"):
            fix = suggestion(name, known) or f"Use {', '.join(sorted(known))}, or enable its plugin."
            raise BadInput(f"there is no toolset {quoted(name)}", fix, field="toolsets")


def cautions(context: Context, job: Job) -> list[str]:
    """What the job can run with, but probably should not."""
    missing = missing_variables(job, context.profile) if runs_here(job, context.profile) else []
    unset = [f"env_allowlist: {name} is not set. Add it to {context.profile.env_file}." for name in missing]
    return [*unset, *session_cautions(job, context.profile)]


def misplacements(context: Context, job: Job) -> list[str]:
    """Why a worker of the job's queue may not be able to run it."""
    profile, found = context.profile, []
    if job.queue == "any" and (tie := tie_to_home(job, profile)):
        found.append(
            f"Any machine may run this job, and {tie} may not work there. `--queue default` keeps it here."
        )
    if job.queue == "any" and job.script and not (profile.scripts / os.path.expanduser(job.script)).is_file():
        found.append(f"script: {quoted(job.script)} is not in {profile.scripts}.")
    if job.uses_sandbox and (job.runtime or profile.sandbox.runtime) == "host":
        workers = context.store.services.alive()
        if any(worker.contained and job.queue in worker.queues for worker in workers):
            found.append(
                f"The worker of queue {job.queue} is in a container, and fails host jobs. {NATIVE_WORKER}"
            )
    return found


def success_hints(job: Job) -> list[str]:
    """Where the job may pass for working when it is not, or for stopped when it is working."""
    return [*_unchecked_pipe(job), *impatience(job)]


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


def impatience(job: Job) -> list[str]:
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


def surprises(context: Context, job: Job) -> list[str]:
    """What is allowed, but may not be what its maker meant."""
    found = [*session_surprises(job, context.profile), *misplacements(context, job), *success_hints(job)]
    if job.always_send and job.kind not in ("message", "wake") and job.deliver == "local":
        found.append("always_send: its reports reach nobody. Add --deliver.")
    if job.traits.sends_fixed_text and job.deliver == "local":
        found.append("This message reaches nobody. Add --deliver.")
    if (
        not job.uses_sandbox
        and not isinstance(job.schedule, Watch)
        and (unused := [name for name in _SANDBOX_FIELDS if getattr(job, name)])
    ):
        found.append(f"A message job runs no command, so it does not use {', '.join(unused)}.")
    for source in set(job.context_from) - {"self"}:
        if not context.store.jobs.get(context.profile.name, source) and not context.store.jobs.named(
            context.profile.name, source
        ):
            found.append(f"context_from: there is no job {quoted(source)} yet.")
    watch = job.schedule
    if isinstance(watch, Watch) and watch.kind == "file" and runs_here(job, context.profile):
        path = written_path(job, watch, context.profile)
        if not os.path.lexists(path):
            found.append(
                f"schedule: {path} does not exist yet, so the watcher waits for it. Check the spelling."
            )
    # The auditor would tell of these a little later, but now is when the mistake is easiest to mend.
    if job.schedule.kind == "event":
        findings = audit_profile(context.store, context.profile, [job.id], whole_home=False)
        found += [
            finding.text for finding in findings if finding.job_id == job.id and finding.kind == "trigger"
        ]
    servers = {f"mcp-{name}" for name in context.profile.settings.mcp_servers}
    found += [
        f"toolsets: {name} is not in `mcp_servers` yet."
        for name in job.toolsets or ()
        if name.startswith("mcp-") and name not in servers
    ]
    if len(context.store.jobs.named(context.profile.name, job.name)) > 1:
        found.append(f"Another job has this name, so use this one's id: {job.id}.")
    return found
