"""The /status command: whether Wakeline works, which jobs need attention, and what the agent is doing in this chat."""

from wakeline.config.home import command_for
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import FAILURES
from wakeline.operations import jobs
from wakeline.operations.status import read_status
from wakeline.slash.actions import Action
from wakeline.slash.conversation import unanswered
from wakeline.slash.request import Request

HELP = "/status - whether all works, and which jobs are failing, muted or paused"
_MAX_LISTED = 10


def _status(request: Request) -> str:
    every_job = jobs.list_jobs(request.context)
    private = {each.job.id for each in every_job if each.job.traits.is_wake and each.job.chat != request.chat}
    shown = [each for each in every_job if each.job.id not in private and not each.is_over]
    return "\n".join([*_health(request, private), *_jobs(request, shown), *_agent(request)])


def _health(request: Request, private: set[str]) -> list[str]:
    """Others may read the chat, so warnings, which name files and other chats, are only counted."""
    status, profile = read_status(request.context), request.context.profile
    findings = [each.text for each in status.findings if each.job_id and each.job_id not in private]
    findings = findings[:_MAX_LISTED]
    headline = "Wakeline is running." if status.ok else "Wakeline has a problem."
    lines = [headline, *status.problems, *findings]
    others = len(status.warnings) - len(findings)
    if others:
        lines.append(f"Warnings: {others}. `{command_for(profile.name)} status` shows them.")
    if status.questions:
        lines.append(f"Runs that wait for your answer: {status.questions}. See {request.prefix}questions")
    if status.outbox.waiting:
        lines.append(f"Messages that wait to be sent: {status.outbox.waiting}.")
    return [line.replace(f"{profile.home.root}/", "") for line in lines]


def _jobs(request: Request, shown: list[StoredJob]) -> list[str]:
    say, now = request.time_words.say, request.context.store.now()
    names = {
        "Failing": [each.job.name for each in shown if each.last_status in FAILURES],
        "Paused": [each.job.name for each in shown if each.state == "paused"],
        "Muted": [
            f"{each.job.name} until {say(each.muted_until)}"
            for each in shown
            if each.muted_until and each.muted_until > now
        ],
    }
    lines = [f"Jobs: {len(shown)}."]
    lines += [f"{heading}: {_listed(found)}." for heading, found in names.items() if found]
    upcoming = [
        (each.next_run_at, each.job.name) for each in shown if each.next_run_at and each.state == "scheduled"
    ]
    if upcoming:
        moment, name = min(upcoming)
        lines.append(f"Next: {name}, {say(moment)}.")
    return lines


def _listed(names: list[str]) -> str:
    if len(names) <= _MAX_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:_MAX_LISTED])} and {len(names) - _MAX_LISTED} more"


def _agent(request: Request) -> list[str]:
    runs = unanswered(request)
    if not runs:
        return []
    since = request.time_words.say(min(run.scheduled_at for run in runs))
    return [f"The agent has had work in this chat since {since}. To end it: {request.prefix}stop"]


status = Action("status", _status)
