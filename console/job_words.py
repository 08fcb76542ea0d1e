"""A job in words: what it runs, where, and when it speaks."""

import shlex
from contextlib import suppress

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput
from wakeline.llm.remote.fit import agent_of
from wakeline.model.jobs import Job
from wakeline.model.targets import LOCAL, shown_target, shown_targets
from wakeline.operations.context import Context


def action_of(job: Job) -> str:
    words = (
        job.prompt or job.note or job.command or (job.script and (job.script, *job.args)) or job.text or ""
    )
    return words if isinstance(words, str) else shlex.join(words)


def where_it_runs(context: Context, job: Job) -> str | None:
    if not job.uses_sandbox:
        return None
    sandbox = context.profile.sandbox
    image = job.image or sandbox.image or "the job image"
    place = "on the host" if (job.runtime or sandbox.runtime) == "host" else f"in a container of {image}"
    queue = "" if job.queue == "default" else f", by a worker of queue {job.queue}"
    place += f", in {job.cwd or context.profile.workspace}"
    if agent := agent_of(job, context.profile):
        sandboxed = " and ".join(name for name in ("script", "verify") if getattr(job, name))
        place = f"in {agent.name}, with its own tools" + (f"; its {sandboxed} {place}" if sandboxed else "")
    elif job.traits.sends_fixed_text:
        place = f"its verify {place}"
    return f"{place}{queue}, for at most {format_duration(job.timeout)}"


def when_it_speaks(context: Context, job: Job) -> str:
    chats, home = _chats(context, job, job.deliver), ""
    alert_to = job.alert_to or context.profile.usable_settings.delivery.alert_to
    with suppress(BadInput):
        home = ", ".join(shown_target(str(target)) for target in context.routes.home())
    if chats and not alert_to:
        if job.silent:
            return f"to {chats}, only when it fails"
        also = ", and when it fails" if job.uses_sandbox else ""
        return f"to {chats}, {_when_it_has_news(job)}{also}"

    alerts = _chats(context, job, alert_to or "local")
    if not alerts and home:
        alerts = f"the home channel ({home})"
    if chats and not job.silent:
        return f"to {chats}, {_when_it_has_news(job)}; its failures go to {alerts or 'nobody'}"
    if job.traits.is_wake and not chats:
        return "in `wakeline chat`" + (f"; its failures go to {alerts}" if alert_to and alerts else "")
    if alerts:
        return f"only when it fails, to {alerts}"
    if chats:
        return "never: it is silent, and there is no home channel for alerts"
    return "never: it has no --deliver, and there is no home channel for alerts"


def _when_it_has_news(job: Job) -> str:
    if job.traits.sends_fixed_text or job.always_send:
        return "each time"
    return "when it has something to say" if job.asks_model else "when it prints something"


def _chats(context: Context, job: Job, targets: str) -> str:
    """Where the targets lead. Those that cannot be resolved just now are shown as they are written."""
    try:
        resolved = context.routes.resolve_all(targets, job.origin)
    except BadInput:
        return shown_targets(targets)
    return ", ".join(shown_target(str(target)) for target in resolved if target != LOCAL)
