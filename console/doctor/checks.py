"""Checks everything that a job depends on, and says how to mend what is wrong."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from console.doctor.agent import examine_agent
from console.doctor.finding import CheckResult, failed, guarded
from console.up.private_redis import answers, find_server
from gateway_bridge.public import ask
from wakeline.access.folders import place
from wakeline.access.programs import argv_for
from wakeline.audit.findings import as_paragraph, by_cause
from wakeline.common.documents import read_env
from wakeline.common.errors import BadInput
from wakeline.config.settings import read_settings
from wakeline.model.jobs import Job
from wakeline.model.targets import shown_target, shown_targets
from wakeline.operations.checks import cautions, impatience, misplacements, unmet_needs
from wakeline.operations.context import Context
from wakeline.operations.jobs import list_jobs
from wakeline.operations.placement import runs_here
from wakeline.operations.status import read_status
from worker.public import engine_version, has_image


def examine(context: Context) -> list[CheckResult]:
    findings = guarded("settings", partial(_settings, context))
    if findings[-1].status == "failed":
        return findings
    redis = guarded("redis", partial(_redis, context))
    jobs: list[Job] = []
    if redis[0].status == "ok":
        jobs = [stored.job for stored in list_jobs(context) if stored.state != "completed"]
    findings += redis + guarded("docker", partial(_containers, context, jobs))
    if context.profile.home.joined:  # it sends nothing, and the home checks its own jobs
        jobs = [job for job in jobs if job.queue == "any" or runs_here(job, context.profile)]
    findings += guarded("chats", partial(_home_channel, context))
    findings += guarded("chats", partial(_default_alert_targets, context))
    for name in [] if context.profile.home.joined else _platforms_in_use(context, jobs):
        findings += guarded(name, partial(_platform, context, name))
    findings += examine_agent(context.profile)
    troubles = [f for job in jobs for f in guarded(f"job {job.name}", partial(_job, context, job))]
    fine = [CheckResult("jobs", "ok", f"{len(jobs)} checked")] if jobs and not troubles else []
    return findings + troubles + fine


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
    if profile.env_file.exists() and profile.env_file.stat().st_mode & profile.root.stat().st_mode & 0o044:
        yield CheckResult(
            "settings", "warning", "other users can read .env", f"Run `chmod 600 {profile.env_file}`."
        )


def _redis(context: Context) -> Iterator[CheckResult]:
    if context.profile.home.has_private_redis and not answers(context.profile.home.redis_url()):
        find_server()
    store = context.store
    store.services.probe()
    yield CheckResult("redis", "ok", f"{store.services.redis_version()} at {store.connection.address}")
    status = read_status(context)
    if status.ok:
        yield CheckResult("services", "ok", "a beat, a worker and a bridge are working")
    yield from (CheckResult("services", "failed", problem) for problem in status.problems)
    yield from (CheckResult("status", "warning", warning) for warning in status.warnings)
    yield from (CheckResult("audit", "failed", as_paragraph(group)) for group in by_cause(status.audited))


def _containers(context: Context, jobs: list[Job]) -> Iterator[CheckResult]:
    sandbox = context.profile.sandbox
    local = [job for job in jobs if job.uses_sandbox and runs_here(job, context.profile)]
    images = {job.image or sandbox.image for job in local if (job.runtime or sandbox.runtime) == "container"}
    if sandbox.runtime == "container":
        images.add(sandbox.image)
    if not images:
        yield CheckResult("docker", "ok", "not needed: jobs run on the host")
        return
    yield CheckResult("docker", "ok", f"engine {engine_version()}")
    for image in sorted(images, key=str):
        if has_image(image):
            yield CheckResult("image", "ok", image or "the job image is built")
        elif image:
            yield CheckResult(
                "image", "failed", f"{image} is not on this machine", f"Run `docker pull {image}`."
            )
        else:
            yield CheckResult(
                "image", "failed", "the job image is not built", "Run `wakeline up`, or set `sandbox.image`."
            )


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
    lists = {("all", None), (context.profile.settings.delivery.alert_to or "local", None)}
    of_jobs = {(targets, job.origin) for job in jobs for targets in (job.deliver, job.alert_to) if targets}
    for deliver, origin in lists | of_jobs:
        with suppress(BadInput):  # the job's own check tells of it
            names.update(target.platform for target in context.routes.resolve_all(deliver, origin))
    return sorted(names - {"local"})


def _platform(context: Context, name: str) -> Iterator[CheckResult]:
    who = ask(name, context.profile.credentials, lambda platform: platform.check())
    yield CheckResult(name, "ok", f"signed in as {who}" if who else "set up; `wakeline send` tries it")


def _job(context: Context, job: Job) -> Iterator[CheckResult]:
    name, unmet = f"job {job.name}", unmet_needs(context, job)
    yield from (failed(name, error) for error in unmet)
    yield from (CheckResult(name, "failed", caution) for caution in cautions(context, job))
    yield from (CheckResult(name, "warning", text) for text in misplacements(context, job))
    yield from (CheckResult(name, "warning", text) for text in impatience(job))
    if unmet or not (job.command or job.script or job.verify) or not runs_here(job, context.profile):
        return
    placement = place(job, context.profile)
    program = argv_for(job, placement, context.profile)[0]
    if placement.runtime == "host":
        if program == str(placement.script):
            program = _interpreter(program) or program
        path = str(placement.cwd / program) if "/" in program else program
        if not shutil.which(path, path=job.env.get("PATH")):
            yield CheckResult(
                name, "failed", f"there is no program {program!r}", "Install it, or correct its name."
            )


def _interpreter(script: str) -> str | None:
    with open(script, "rb") as file:
        line = os.fsdecode(file.readline(256)).rstrip("\n")
    words = [word for word in line[2:].split(" ") if word] if line.startswith("#!") else []
    if words and words[0].endswith("/env"):
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word] or words
    return words[0] if words else None
