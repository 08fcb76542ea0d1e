"""Describes a job in words, for the command line and the dashboard: what it runs, where, and when it speaks."""

import shlex
from contextlib import suppress

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput
from wakeline.llm.remote.fit import agent_of
from wakeline.model.jobs import Job
from wakeline.model.targets import LOCAL, shown_target, shown_targets
from wakeline.operations.context import Context


def action_of(job: Job) -> str:
    """The job's prompt, note, command, script with its arguments, or text."""
    if words := job.prompt or job.note:
        return words
    if job.command and isinstance(job.command, str):
        return job.command
    if job.command:  # it was given as a list of arguments
        return shlex.join(job.command)
    if job.script:
        return shlex.join([job.script, *job.args])
    return job.text or ""


def where_it_runs(context: Context, job: Job) -> str | None:
    """Such as "on the host, in /srv, for at most 5m". None for a job that starts no command."""
    if not job.uses_sandbox:
        return None
    where = _sandbox_of(context, job)
    if agent := agent_of(job, context.profile):
        sandboxed_parts = " and ".join(name for name in ("script", "verify") if getattr(job, name))
        in_sandbox = f"; its {sandboxed_parts} {where}" if sandboxed_parts else ""
        where = f"in {agent.name}, with its own tools{in_sandbox}"
    elif job.traits.sends_fixed_text:
        where = f"its verify {where}"
    if job.queue != "default":
        where += f", by a worker of queue {job.queue}"
    return f"{where}, for at most {format_duration(job.timeout)}"


def _sandbox_of(context: Context, job: Job) -> str:
    if job.container:
        return f"in the existing container {job.container}, as {job.user or 'its own user'}"
    sandbox = context.profile.sandbox
    folder = job.cwd or context.profile.workspace
    if (job.runtime or sandbox.runtime) == "host":
        return f"on the host, in {folder}"
    image = job.image or sandbox.image or "the job image"
    return f"in a container of {image}, in {folder}"


def when_it_speaks(context: Context, job: Job) -> str:
    """Where the job's results and failures go, such as "to telegram, only when it fails"."""
    words = _where_and_when(context, job)
    if not job.waits_for_digest or job.silent or job.deliver == "local":
        return words
    if context.profile.home.joined:
        return f"{words}; its results wait for the home's digest, if it has one"
    times = context.profile.usable_settings.delivery.digest
    if times:
        return f"{words}; its results wait for the digest at {', '.join(times)}"
    return f"{words}; its results go at once, because `delivery.digest` has no times"


def _where_and_when(context: Context, job: Job) -> str:
    chats = _chats(context, job, job.deliver)
    alert_to = job.alert_to or context.profile.usable_settings.delivery.alert_to
    if chats and not alert_to:
        return f"to {chats}, {_when_one_chat_gets_everything(job)}"

    alerts = _chats(context, job, alert_to or "local") or _home_channel(context)
    if chats and not job.silent:
        return f"to {chats}, {_when_it_has_news(job)}; its failures go to {alerts or 'nobody'}"
    if job.traits.is_wake and not chats:
        if alert_to and alerts:
            return f"in `wakeline chat`; its failures go to {alerts}"
        return "in `wakeline chat`"
    return _when_only_failures_speak(chats, alerts)


def _when_only_failures_speak(chats: str, alerts: str) -> str:
    if alerts:
        return f"only when it fails, to {alerts}"
    if chats:
        return "never: it is silent, and there is no home channel for alerts"
    return "never: it has no --deliver, and there is no home channel for alerts"


def _when_one_chat_gets_everything(job: Job) -> str:
    if job.silent:
        return "only when it fails"
    if job.uses_sandbox:
        return f"{_when_it_has_news(job)}, and when it fails"
    return _when_it_has_news(job)


def _when_it_has_news(job: Job) -> str:
    if job.traits.sends_fixed_text or job.always_send:
        return "each time"
    if job.asks_model:
        return "when it has something to say"
    return "when it prints something"


def _home_channel(context: Context) -> str:
    """The home channel in words. Empty if there is none."""
    with suppress(BadInput):
        if targets := [shown_target(str(target)) for target in context.routes.home()]:
            return f"the home channel ({', '.join(targets)})"
    return ""


def _chats(context: Context, job: Job, targets: str) -> str:
    """The chats that the targets stand for. If they cannot be resolved now, they are shown as written."""
    try:
        resolved = context.routes.resolve_all(targets, job.origin)
    except BadInput:
        return shown_targets(targets)
    return ", ".join(shown_target(str(target)) for target in resolved if target != LOCAL)
