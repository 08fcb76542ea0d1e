"""The /cron command, which manages jobs from a chat."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.model.jobs import StoredJob
from wakeline.model.params import values_from_words
from wakeline.operations import chains, jobs, runs, tags
from wakeline.slash import cron_alerts, cron_history, watch_views
from wakeline.slash.actions import LIFETIME_FLAGS, Action, JobAction, Takes, run_action
from wakeline.slash.cron_alerts import ForEachJob
from wakeline.slash.job_lines import confirmation, job_line, job_list
from wakeline.slash.request import Request

HELP = """\
/cron - the jobs | list --tag TAG - those with a tag
/cron add WHEN PROMPT - a prompt job that reports here
/cron show JOB | run JOB [NAME=VALUE] | pause JOB [2h] | resume JOB | repair JOB | remove JOB
/cron retry JOB - run its last failure again | mute JOB [2h] - no alerts for a day | unmute JOB
/cron check JOB - what a watcher sees now
/cron history JOB - who changed what | undo JOB - take the last change back"""
_RUN_USAGE = "cron run JOB [NAME=VALUE]"
# NAME=VALUE, with or without --param before it. A phone may have turned the dashes and the quotes into others.
_PARAM = re.compile(
    r"""\s(?:\s*(?:--|[—–])param[ =])?\s*(\w[\w-]*=)(?:["“]([^"”]*)["”]|['‘]([^'’]*)['’]|(?!["“'‘])(\S*))(?!\S)"""
)


def cron(request: Request) -> str:
    return run_action(request, _ACTIONS, "list", HELP)


def pause(request: Request, stored: StoredJob) -> str:
    until = request.pause_end(stored.job.zone)
    line = job_line(request, jobs.set_paused(request.context, stored.job.id, True, until))
    if request.is_press:
        return f"{line}. To undo: {request.prefix}cron resume {stored.job.id}"
    return line


def resume(request: Request, stored: StoredJob) -> str:
    return job_line(request, jobs.set_paused(request.context, stored.job.id, False))


def _list(request: Request) -> str:
    found = [stored for stored in jobs.list_jobs(request.context) if not stored.job.traits.is_wake]
    found = tags.with_tag(request.context, found, request.flags.get("tag"))
    return job_list(request, found, if_empty="There are no jobs.")


def _add(request: Request) -> str:
    when, prompt = request.when_and_rest("cron add", "every day at 8am summarise the news")
    stored = request.job_already_made() or request.create_job({"schedule": when, "prompt": prompt})
    return confirmation(request, "Job", stored, "cron remove")


def _show(request: Request, stored: StoredJob) -> str:
    return f"{job_line(request, stored)}\nLast run: {stored.last_status or 'none yet'}"


def _run(request: Request) -> str:
    """Takes the words NAME=VALUE off the end of the text. The rest names the job."""
    first = _PARAM.search(request.text)
    if first is None or request.context.store.jobs.named(request.context.profile.name, request.text):
        return JobAction(_RUN_USAGE, _find, partial(_start, {}))(request)
    words, position = [], first.start()
    while position < len(request.text):
        match = _PARAM.match(request.text, position)
        if match is None:
            rest = quoted(request.text[position:].strip())
            raise BadInput(f"{rest} is not a parameter", 'Write NAME=VALUE, or NAME="A VALUE WITH SPACES".')
        words.append("".join(match.groups(default="")))
        position = match.end()
    start = partial(_start, values_from_words(words))
    return JobAction(_RUN_USAGE, _find, start)(replace(request, text=request.text[: first.start()]))


def _start(params: dict[str, object], request: Request, stored: StoredJob) -> str:
    runs.run_now(request.context, stored.job.id, request.new_run_id, params)
    return f"Started {stored.job.name}."


def _repair(request: Request, stored: StoredJob) -> str:
    return job_line(request, jobs.repair_job(request.context, stored.job.id) or stored)


def _remove(request: Request, stored: StoredJob) -> str:
    job = jobs.remove_job(request.context, stored.job.id).job
    return f"Removed {job.name}. {chains.removal_warning(request.context, job.id) or ''}".rstrip()


def _find(request: Request, name: str) -> StoredJob:
    if not name:
        raise BadInput("no job is named", f"Write /{request.usage}; /cron shows them.")
    try:
        stored = jobs.find_job(request.context, name)
    except NotFound:
        # The error is not passed on, because its "Did you mean" could name another chat's wake.
        stored = None
    if stored is None or (stored.job.traits.is_wake and stored.job.chat != request.chat):
        raise NotFound(f"there is no job {quoted(name)}", "/cron shows them.")
    return stored


_ADD = Action("cron add WHEN PROMPT [--until WHEN] [--max-fires N]", _add, Takes.TEXT, LIFETIME_FLAGS)
_ACTIONS: dict[str, Callable[[Request], str]] = {
    "list": Action("cron list [--tag TAG]", _list, flags=("tag",)),
    "add": _ADD,
    "create": _ADD,
    "show": JobAction("cron show JOB", _find, _show),
    "run": _run,
    "check": JobAction("cron check JOB", _find, watch_views.check),
    "pause": ForEachJob(
        JobAction("cron pause JOB [2h | until 06:00]", cron_alerts.find, pause, Takes.VALUE, ("until",))
    ),
    "resume": ForEachJob(JobAction("cron resume JOB", cron_alerts.find, resume)),
    "retry": ForEachJob(Action("cron retry JOB", cron_alerts.retry, Takes.VALUE)),
    "mute": ForEachJob(
        JobAction(
            "cron mute JOB [2h | until 06:00]", cron_alerts.find, cron_alerts.mute, Takes.VALUE, ("until",)
        )
    ),
    "unmute": ForEachJob(JobAction("cron unmute JOB", cron_alerts.find, cron_alerts.unmute)),
    "repair": JobAction("cron repair JOB", _find, _repair),
    "remove": JobAction("cron remove JOB", _find, _remove),
    "history": JobAction("cron history JOB", cron_history.find, cron_history.history),
    "undo": JobAction("cron undo JOB", cron_history.find, cron_history.undo),
}
