"""A job in words: what it runs, where, and when it speaks."""

import shlex
from contextlib import suppress

from wakeline.durations import format_duration
from wakeline.errors import BadInput
from wakeline.jobs import Job
from wakeline.operations.context import Context
from wakeline.remote.fit import agent_of
from wakeline.targets import LOCAL, shown_target, split_targets


def action_of(job: Job) -> str:
    words = (
        job.prompt or job.note or job.command or (job.script and (job.script, *job.args)) or job.text or ""
    )
    return words if isinstance(words, str) else shlex.join(words)


def where_it_runs(context: Context, job: Job) -> str | None:
    if job.kind == "message":
        return None
    sandbox = context.profile.sandbox
    image = job.image or sandbox.image or "the job image"
    place = "on the host" if (job.runtime or sandbox.runtime) == "host" else f"in a container of {image}"
    queue = "" if job.queue == "default" else f", by a worker of queue {job.queue}"
    place += f", in {job.cwd or context.profile.workspace}"
    if agent := agent_of(job, context.profile):
        place = f"in {agent.name}, with its own tools" + f"; its script {place}" * bool(job.script)
    return f"{place}{queue}, for at most {format_duration(job.timeout)}"


def when_it_speaks(context: Context, job: Job) -> str:
    chats, home = [shown_target(text) for text in split_targets(job.deliver)], []
    with suppress(BadInput):
        chats = [
            shown_target(str(t)) for t in context.routes.resolve_all(job.deliver, job.origin) if t != LOCAL
        ]
        home = [shown_target(str(target)) for target in context.routes.home()]
    if chats:
        news = "has something to say" if job.asks_model else "prints something"
        when = "each time" if job.kind == "message" else f"when it {news}, and when it fails"
        return f"to {', '.join(chats)}, {'only when it fails' if job.silent else when}"
    if job.kind == "wake":
        return "in `wakeline chat`"
    if home:
        return f"only when it fails, to the home channel ({', '.join(home)})"
    return "never: it has no --deliver, and there is no home channel for alerts"
