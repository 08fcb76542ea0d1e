"""/cron."""

from wakeline.common.errors import BadInput, NotFound, quoted, suggestion
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, runs
from wakeline.slash.pulse import line_of, listing
from wakeline.slash.request import Request

HELP = """\
/cron - the jobs
/cron add WHEN PROMPT - a prompt job that reports here
/cron show JOB | run JOB | pause JOB | resume JOB | repair JOB | remove JOB"""
_ON_A_JOB = ("show", "run", "pause", "resume", "repair", "remove")


def cron(request: Request) -> str:
    context = request.context
    word, rest = request.next_word()
    if word in ("", "list"):
        return listing(
            [stored for stored in jobs.list_jobs(context) if not stored.job.traits.is_wake],
            "There are no jobs.",
        )
    if word in ("add", "create"):
        when, prompt = rest.when_and_rest("Write it like: /cron add every day at 8am summarise the news")
        entry = {"schedule": when, "prompt": prompt, "deliver": request.chat}
        return f"Job {line_of(rest.made() or jobs.create_job(context, entry, default_id=rest.new_id))}"
    if word not in _ON_A_JOB:
        return f"{suggestion(word, [*_ON_A_JOB, 'add', 'list'])}\n{HELP}".strip()

    stored = _job(rest, word)
    job = stored.job
    if word == "show":
        return f"{line_of(stored)}\nLast run: {stored.last_status or 'none yet'}"
    if word == "run":
        runs.run_now(context, job.id, run_id=request.run_id[::-1])
        return f"Started {job.name}."
    if word == "repair":
        return line_of(jobs.repair_job(context, job.id) or stored)
    if word == "remove":
        return f"Removed {jobs.remove_job(context, job.id).job.name}."
    return line_of(jobs.set_paused(context, job.id, word == "pause"))


def _job(request: Request, word: str) -> StoredJob:
    if not request.text:
        raise BadInput("no job is named", f"Write /cron {word} JOB; /cron shows them.")
    try:
        stored = jobs.find_job(request.context, request.text)
    except NotFound:
        stored = None  # its suggestion could name another chat's wake
    if stored is None or (stored.job.traits.is_wake and stored.job.chat != request.chat):
        raise NotFound(f"there is no job {quoted(request.text)}", "/cron shows them.")
    return stored
