"""The actions of /cron behind an alert's buttons: `retry`, `mute` and `unmute`. Each takes several jobs too."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from wakeline.common.errors import BadInput, NotFound, WakelineError, quoted
from wakeline.model.chats import turn_job_id
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.runs import FAILURES
from wakeline.model.targets import LOCAL
from wakeline.operations import alerts, jobs
from wakeline.operations.replies import answered_message
from wakeline.schedules import Watch
from wakeline.slash.request import Request


@dataclass(frozen=True)
class ForEachJob:
    """Runs an action once for each id in `a,b,c`. If one fails, the others are still done."""

    action: Callable[[Request], str]

    def __call__(self, request: Request) -> str:
        first, space, rest = request.text.partition(" ")
        ids = first.split(",")
        # A job's name may have a comma too, as in "Backup, nightly".
        if (
            len(ids) == 1
            or not all(ids)
            or request.context.store.jobs.named(request.context.profile.name, first)
        ):
            return self.action(request)
        lines = []
        for each in dict.fromkeys(ids):
            try:
                lines.append(self.action(replace(request, text=f"{each}{space}{rest}")))
            except WakelineError as error:
                lines.append(f"That did not work for {each}: {error}")
        return "\n".join(lines)


def find(request: Request, name: str) -> StoredJob:
    """The job of this name, or else the one whose message is replied to.

    Another chat's wake is found only where its alerts may be answered.
    """
    name = name or _job_replied_to(request)
    if not name:
        raise BadInput("no job is named", f"Write /{request.usage}; /cron shows them.")
    # The error of `find_job` is not passed on, because its "Did you mean" could name another chat's wake.
    with suppress(NotFound):
        stored = jobs.find_job(request.context, name)
        if _may_answer_alerts_of(request, stored.job):
            return stored
    raise NotFound(f"there is no job {quoted(name)}", "/cron shows them.")


def _job_replied_to(request: Request) -> str:
    """Empty if the command is no reply to a message of one job."""
    sent = answered_message(request.context, request.chat, request.reply_context)
    if sent is None or sent.run_ids or (sent.job_id or "").startswith(turn_job_id(request.chat)):
        return ""
    return sent.job_id or ""


def _may_answer_alerts_of(request: Request, job: Job) -> bool:
    if not job.traits.is_wake or request.is_press or request.chat in (job.chat, str(LOCAL)):
        return True
    routes = request.context.routes
    alert_to = job.alert_to or request.context.profile.settings.delivery.alert_to or ""
    return request.chat in map(str, [*routes.home(), *routes.resolve_all(alert_to, job.origin)])


def retry(request: Request) -> str:
    """The text names a failed run, or a job, which stands for its last failed run."""
    context = request.context
    failed = context.store.runs.get(context.profile.name, request.text)
    if failed is None and request.is_press:
        raise NotFound("that run is no longer kept", f"Start the job with {request.prefix}cron run JOB.")
    job = find(request, failed.job_id if failed else request.text).job
    if failed is None and isinstance(job.schedule, Watch) and job.schedule.has_items:
        count = sum(started.run.item_count for started in alerts.retry_job(context, job.id))
        return f"Started {job.name} again. Items that were still to be done: {count}."
    failed = failed or alerts.newest_run(context, job.id, FAILURES)
    if failed is None:
        raise NotFound(
            f"{quoted(job.name)} has no failed run", f"Start it with {request.prefix}cron run {job.id}."
        )
    if alerts.retry(context, failed).waiting:
        return f"{job.name} starts again when its current run has ended."
    return f"Started {job.name} again."


def mute(request: Request, stored: StoredJob) -> str:
    if request.text and "until" in request.flags:
        raise request.unused(request.text)
    job = stored.job
    end = alerts.mute(request.context, job.id, request.text or request.flags.get("until")).muted_until
    until = request.time_words.say(end or request.context.store.now(), zone=job.zone)
    return f"Alerts of {job.name} are muted until {until}. To undo: {request.prefix}cron unmute {job.id}"


def unmute(request: Request, stored: StoredJob) -> str:
    return f"Alerts of {alerts.unmute(request.context, stored.job.id).job.name} are on."
