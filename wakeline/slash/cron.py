"""The /cron command, which manages jobs from a chat."""

from wakeline.common.errors import BadInput, NotFound, quoted, suggestion
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, runs
from wakeline.slash.job_lines import job_line, job_list
from wakeline.slash.request import Request

HELP = """\
/cron - the jobs
/cron add WHEN PROMPT - a prompt job that reports here
/cron show JOB | run JOB | pause JOB | resume JOB | repair JOB | remove JOB"""
_JOB_ACTIONS = ("show", "run", "pause", "resume", "repair", "remove")


def cron(request: Request) -> str:
    context = request.context
    word, rest = request.next_word()
    if word in ("", "list"):
        found = [stored for stored in jobs.list_jobs(context) if not stored.job.traits.is_wake]
        return job_list(found, if_empty="There are no jobs.")
    if word in ("add", "create"):
        when, prompt = rest.when_and_rest("Write it like: /cron add every day at 8am summarise the news")
        entry = {"schedule": when, "prompt": prompt, "deliver": request.chat}
        stored = rest.job_already_made() or jobs.create_job(context, entry, default_id=rest.new_id)
        return f"Job {job_line(stored)}"
    if word not in _JOB_ACTIONS:
        return f"{suggestion(word, [*_JOB_ACTIONS, 'add', 'list'])}\n{HELP}".strip()

    stored = _named_job(rest, word)
    job = stored.job
    if word == "show":
        return f"{job_line(stored)}\nLast run: {stored.last_status or 'none yet'}"
    if word == "run":
        runs.run_now(context, job.id, run_id=request.new_run_id)
        return f"Started {job.name}."
    if word == "repair":
        return job_line(jobs.repair_job(context, job.id) or stored)
    if word == "remove":
        return f"Removed {jobs.remove_job(context, job.id).job.name}."
    return job_line(jobs.set_paused(context, job.id, word == "pause"))


def _named_job(request: Request, word: str) -> StoredJob:
    if not request.text:
        raise BadInput("no job is named", f"Write /cron {word} JOB; /cron shows them.")
    try:
        stored = jobs.find_job(request.context, request.text)
    except NotFound:
        # The error is not passed on, because its "Did you mean" could name another chat's wake.
        stored = None
    if stored is None or (stored.job.traits.is_wake and stored.job.chat != request.chat):
        raise NotFound(f"there is no job {quoted(request.text)}", "/cron shows them.")
    return stored
