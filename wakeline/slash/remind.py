"""The /remind command, which sets, lists and cancels a chat's plain reminders."""

from contextlib import suppress

from wakeline.common.errors import BadInput, NotFound
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, reminders
from wakeline.slash.actions import LIFETIME_FLAGS, Action, JobAction, Takes
from wakeline.slash.job_lines import confirmation, job_list
from wakeline.slash.request import Request

HELP = """\
/remind WHEN TEXT - a plain reminder; the time may also come last
/remind list | cancel ID"""
_EXAMPLE = "in 20m take the bread out"


def remind(request: Request) -> str:
    """A reminder's own text may start with "list" or "cancel", so the words after those decide what is meant."""
    word, rest = request.next_word()
    if word == "list" and not rest.text:
        return _LIST(rest)
    if word == "cancel" and _names_a_reminder(rest):
        return _CANCEL(rest)
    return _ADD(request)


def _names_a_reminder(request: Request) -> bool:
    """Whether the words after "cancel" are meant as an id: they start with one, or are too few to be a reminder."""
    words = request.text.split()
    if len(words) < 2:
        return True
    first = words[0]
    with suppress(NotFound):
        # An everyday word, such as "bed", may be the start of an id by chance.
        return _find(request, first).job.id == first or not first.isalpha()
    return False


def _add(request: Request) -> str:
    when, text = request.when_and_rest("remind", _EXAMPLE, is_reminder=True)
    entry = {"kind": "message", "schedule": when, "text": text}
    stored = request.job_already_made() or request.create_job(entry)
    return confirmation(request, "Reminder", stored, "remind cancel")


def _list(request: Request) -> str:
    found = reminders.list_reminders(request.context, request.chat)
    return job_list(request, found, if_empty=f"This chat has no reminders. Try: /remind {_EXAMPLE}")


def _cancel(request: Request, stored: StoredJob) -> str:
    job = jobs.remove_job(request.context, stored.job.id).job
    return f"Cancelled {job.id}: {job.name}"


def _find(request: Request, reference: str) -> StoredJob:
    if not reference:
        raise BadInput("no reminder is named", "Write /remind cancel ID; /remind list shows the ids.")
    return reminders.find_reminder(request.context, reference, request.chat)


_ADD = Action("remind WHEN TEXT [--until WHEN] [--max-fires N]", _add, Takes.TEXT, LIFETIME_FLAGS)
_LIST = Action("remind list", _list)
_CANCEL = JobAction("remind cancel ID", _find, _cancel)
