"""Keeps the store in step with a profile's cron/jobs.json and cron/jobs.yaml, which are never written."""

from itertools import chain
from pathlib import Path

from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput
from wakeline.model.job_changes import Author, ChangeNote
from wakeline.model.messages import Notice
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, ImportReport, entries_of, import_jobs
from wakeline.operations.listed_jobs import ListedJobs
from wakeline.runtime.file_jobs import recover_file_jobs
from wakeline.store.jobs import JobFileState

_MAX_PROBLEMS = 50
_PROBLEMS_IN_NOTICE = 10
_MAX_NAMED = 10


def apply_job_files(context: Context) -> ImportReport:
    """Creates, updates and removes jobs to match the files, and stores the files' problems for `status`."""
    profile, jobs = context.profile, context.store.jobs
    recover_file_jobs(profile, context.store)
    paths = [path for path in profile.job_files if path.exists() or path.is_symlink()]
    # Several homes may share one Redis. Missing files count as deleted only in the home that last applied them.
    if not paths and jobs.file_state(profile.name).home_id != profile.home.id:
        return ImportReport()

    owned = {stored.job.id: stored.source for stored in jobs.owned_by_file(profile.name)}
    # If the files own jobs already, the first pass only checks new entries, because they may be held back.
    only = jobs.ids(profile.name) if owned else None
    report = _import_files(context, paths, only)
    missing = sorted(owned.keys() - report.ids)

    held_back = []
    if report.failed and missing:
        held_back = _hold_back(report, missing)
    else:
        if owned and _new_names(report):
            report = _import_files(context, paths, only=None)
        if not report.failed:
            for job_id in sorted(owned.keys() - report.ids):
                jobs.remove(profile.name, job_id, ChangeNote(Author("job_file", file=owned[job_id])))

    _store_problems(context, report, held_back)
    return report


def _new_names(report: ImportReport) -> list[str]:
    return [applied.stored.job.name for applied in report.applied if applied.change == "created"]


def _hold_back(report: ImportReport, missing: list[str]) -> list[str]:
    """Takes the new jobs out of a broken file's report, and returns the lines that say what has to wait.

    A job that seems to have left the file may be the broken entry, so none is removed. A new entry may be such a job
    under another id, and then both would run, so none is added.
    """
    lines = [f"Not found in the job file, but kept until it is mended: {_listed(missing)}."]
    new_names = _new_names(report)
    if new_names:
        lines.append(f"New in the job file, but not added until it is mended: {_listed(new_names)}.")
        report.applied = [applied for applied in report.applied if applied.change != "created"]
    return lines


def _store_problems(context: Context, report: ImportReport, held_back: list[str]) -> None:
    profile = context.profile
    errors_first = sorted(report.problems, key=lambda problem: problem.severity)
    problems = [str(problem) for problem in errors_first[:_MAX_PROBLEMS]]
    notice = _notice(problems, held_back) if report.failed else None
    context.store.jobs.set_file_state(
        profile.name, JobFileState(profile.home.id, problems + held_back), notice
    )


def _import_files(context: Context, paths: list[Path], only: set[str] | None) -> ImportReport:
    report = ImportReport()
    entries: dict[str, list[object]] = {}
    for path in paths:
        try:
            document = read_document(path)
            # A full disk or a crashed editor leaves an empty file too.
            if document is None:
                raise BadInput("the file is empty", 'To remove its jobs, write {"jobs": []} or delete it.')
            entries[str(path)] = entries_of(document, str(path))
        except BadInput as error:
            report.problems.append(ImportProblem(str(path), str(error).removeprefix(str(path)).lstrip(":, ")))
    listed = ListedJobs(context, chain(*entries.values()), are_job_files=not report.failed)
    for source, values in entries.items():
        import_jobs(context, values, source, source=source, report=report, only=only, listed=listed)
    return report


def _listed(names: list[str]) -> str:
    text = ", ".join(names[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        text += f" and {len(names) - _MAX_NAMED} more"
    return text


def _notice(problems: list[str], held_back: list[str]) -> Notice:
    lines = [
        "A job file has a problem. No job was removed. The job of a broken entry keeps its last good version, "
        "or does not run if it never had one.",
        *problems[:_PROBLEMS_IN_NOTICE],
    ]
    if len(problems) > _PROBLEMS_IN_NOTICE:
        lines.append("There are more problems. `wakeline status` lists them.")
    return Notice(text="\n".join(lines + held_back))
