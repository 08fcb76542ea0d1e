"""Runs all of `doctor`'s checks in order. Those of the settings, Redis and chats are in this file."""

import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from console.doctor.agent import examine_agent
from console.doctor.containers import examine_containers
from console.doctor.jobs import examine_jobs
from console.doctor.result import CheckResult, guarded
from console.doctor.search import examine_search
from console.up.private_redis import find_server, redis_answers
from gateway_bridge.public import ask
from wakeline.audit.findings import as_paragraph, by_cause
from wakeline.common.documents import read_env
from wakeline.common.errors import BadInput
from wakeline.config.settings import read_settings
from wakeline.model.jobs import Job
from wakeline.model.targets import shown_target, shown_targets
from wakeline.operations.context import Context
from wakeline.operations.jobs import list_jobs
from wakeline.operations.placement import runs_here
from wakeline.operations.status import read_status


def examine(context: Context, *, ask: bool = False) -> list[CheckResult]:
    """With `ask`, each model also gets one small real request."""
    results = guarded("settings", partial(_settings, context))
    if results[-1].status == "failed":  # every other check reads the settings
        return results
    redis_results = guarded("redis", partial(_redis, context))
    results += redis_results
    jobs: list[Job] = []
    if redis_results[0].status == "ok":
        jobs = [stored.job for stored in list_jobs(context) if stored.state != "completed"]
    results += guarded("docker", partial(examine_containers, context, jobs))
    results += guarded("chats", partial(_home_channel, context))
    results += guarded("chats", partial(_default_alert_targets, context))
    if context.profile.home.joined:
        # A machine that has joined another sends no messages, and checks only the jobs that it may run.
        jobs = [job for job in jobs if job.queue == "any" or runs_here(job, context.profile)]
    else:
        for name in _platforms_in_use(context, jobs):
            results += guarded(name, partial(_platform, context, name))
    results += examine_search(context.profile, jobs, ask=ask)
    return results + examine_agent(context.profile, ask=ask) + examine_jobs(context, jobs)


def _settings(context: Context) -> Iterator[CheckResult]:
    profile = context.profile
    settings = read_settings(profile.config_file)
    read_env(profile.env_file)
    found = profile.config_file if profile.config_file.exists() else "no config.yaml yet"
    yield CheckResult(
        "settings", "ok", f"{found}; zone {settings.zone.key}; runtime {profile.sandbox.runtime}"
    )
    if settings.unused:
        yield CheckResult("settings", "warning", f"not read by this version: {', '.join(settings.unused)}")
    if _others_can_read(profile.env_file):
        yield CheckResult(
            "settings", "warning", "other users can read .env", f"Run `chmod 600 {profile.env_file}`."
        )


def _others_can_read(file: Path) -> bool:
    """Whether both the file and its folder are open to the group, or both to everyone."""
    if not file.exists():
        return False
    shared_rights = file.stat().st_mode & file.parent.stat().st_mode
    return bool(shared_rights & (stat.S_IRGRP | stat.S_IROTH))


def _redis(context: Context) -> Iterator[CheckResult]:
    if context.profile.home.has_private_redis and not redis_answers(context.profile.home.redis_url()):
        find_server()  # raises if the cause is that Redis is not installed
    store = context.store
    store.services.probe()
    yield CheckResult("redis", "ok", f"{store.services.redis_version()} at {store.connection.address}")
    status = read_status(context)
    if status.ok:
        yield CheckResult("services", "ok", "a beat, a worker and a bridge are working")
    yield from (CheckResult("services", "failed", problem) for problem in status.problems)
    yield from (CheckResult("status", "warning", warning) for warning in status.other_warnings)
    yield from (CheckResult("audit", "failed", as_paragraph(group)) for group in by_cause(status.audited))


def _home_channel(context: Context) -> Iterator[CheckResult]:
    for target in context.routes.home():
        yield CheckResult("chats", "ok", f"the home channel is {shown_target(str(target))}")


def _default_alert_targets(context: Context) -> Iterator[CheckResult]:
    targets = context.profile.settings.delivery.alert_to
    if targets is None or context.profile.home.joined:
        return
    try:
        context.routes.resolve_all(targets)
    except BadInput as error:
        yield CheckResult("chats", "failed", f"delivery.alert_to: {error.cause}", error.fix)
    else:
        yield CheckResult("chats", "ok", f"alerts go to {shown_targets(targets)}")


def _platforms_in_use(context: Context, jobs: list[Job]) -> list[str]:
    names: set[str] = set()
    # Each entry is a list of targets, and the chat that `origin` stands for in it.
    of_profile = {("all", None), (context.profile.settings.delivery.alert_to or "local", None)}
    of_jobs = {(targets, job.origin) for job in jobs for targets in (job.deliver, job.alert_to) if targets}
    for targets, origin in of_profile | of_jobs:
        with suppress(BadInput):  # the check of the job reports this
            names.update(target.platform for target in context.routes.resolve_all(targets, origin))
    return sorted(names - {"local"})


def _platform(context: Context, name: str) -> Iterator[CheckResult]:
    account = ask(name, context.profile.credentials, lambda platform: platform.check())
    if account:
        yield CheckResult(name, "ok", f"signed in as {account}")
    else:
        yield CheckResult(name, "ok", "set up; `wakeline send` tries it")
