"""The /spend command, which shows what models have used in a month."""

from collections.abc import Sequence

from wakeline.model.chats import turn_job_id
from wakeline.operations.spend import JobSpend, ModelSpend, read_spend
from wakeline.slash.actions import Action, Takes
from wakeline.slash.request import Request

HELP = "/spend [MONTH] - tokens and cost, by job and by model"
_MAX_LISTED = 10


def _spend(request: Request) -> str:
    if request.text and "month" in request.flags:
        raise request.unused(request.text)
    report = read_spend(request.context, request.flags.get("month") or request.text)
    # The names of other chats and of their wakes are not for this chat to see.
    private = {job.id for job in report.jobs if job.chat not in (None, turn_job_id(request.chat))}
    budgets = [use.sentence for use in report.budgets if use.job_id not in private]
    paragraphs = [
        "\n".join([report.headline, *_first(budgets)]),
        _listing("By job:", [_anonymous(job) if job.id in private else job for job in report.jobs]),
        _listing("By model:", report.models),
        report.price_warning,
    ]
    return "\n\n".join(filter(None, paragraphs))


def _anonymous(job: JobSpend) -> JobSpend:
    name = "another chat" if job.kind == "chat" else "a wake of another chat"
    return job.model_copy(update={"name": name, "removed": False})


def _listing(heading: str, rows: Sequence[JobSpend | ModelSpend]) -> str:
    if not rows:
        return ""
    return "\n".join([heading, *_first([_line(row) for row in rows])])


def _line(row: JobSpend | ModelSpend) -> str:
    name = row.name
    if isinstance(row, JobSpend) and row.removed:
        name += " (removed)"
    return f"{name}: {row.words}"


def _first(lines: list[str]) -> list[str]:
    if len(lines) <= _MAX_LISTED:
        return lines
    return [*lines[:_MAX_LISTED], f"and {len(lines) - _MAX_LISTED} more"]


spend = Action("spend [2027-03 | march | last]", _spend, Takes.VALUE, ("month",))
