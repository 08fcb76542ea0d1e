"""Reads and writes the schedule of a job that runs after others, such as `after dump and photos`."""

import re
from collections.abc import Sequence

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.models import MAX_EARLIER_JOBS, After
from wakeline.schedules.spelling import joined, shown

_EXAMPLE = "Write it like: after dump and photos. Put a name in quotes if it has a comma or the word `and`."
_AFTER = re.compile(r"""\s*(?P<quote>["'`]?)after\s+(?P<names>\S.*?)(?P=quote)\s*""", re.I | re.S)
# One name, in quotes or not, and what parts it from the next.
_NAME = re.compile(
    r"""(?:"([^"]+)"|'([^']+)'|“([^”]+)”|([^\s,"'“][^,]*?))(?:\s*,\s*(?:and\s+)?(?=\S)|\s+and\s+|\Z)""", re.I
)
# What is surely meant as a length or a time of day, such as `30` or `500ms`.
_NUMBER = re.compile(r"[+-]?[0-9.:]{1,8} ?[a-z]{0,2}", re.I)
_RESERVED = ("boot", "reboot", "startup", "and")
_MAX_TEXT = 8000


def names_in(text: str) -> str | None:
    """What follows the word `after`, if the text starts with it and may name jobs."""
    if len(text) > _MAX_TEXT:
        return None
    match = _AFTER.fullmatch(text)
    if match is None or _NUMBER.fullmatch(match["names"]):
        return None
    return match["names"].strip()


def after_from_text(names: str) -> After:
    """`names` is what `names_in` returned."""
    found, position = [], 0
    while position < len(names):
        match = _NAME.match(names, position)
        if match is None:
            raise BadInput(f"{quoted(names)} is not a list of jobs", _EXAMPLE)
        found.append("".join(match.groups(default="")))
        position = match.end()
    return after_jobs(found)


def after_jobs(given: object) -> After:
    """The schedule for a list of ids or names, or for a single one."""
    items = given if isinstance(given, list | tuple) else [given]
    if not 1 <= len(items) <= MAX_EARLIER_JOBS:
        fix = f"Name 1 to {MAX_EARLIER_JOBS}."
        raise BadInput(f"The schedule names {len(items):,} jobs to run after", fix)
    jobs = []
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | int) or not str(item).strip():
            raise BadInput(f"A job is named by its id or its name, not by {shown(item)}", _EXAMPLE)
        jobs.append(str(item).strip())
    jobs = list(dict.fromkeys(jobs))
    return After(jobs=tuple(jobs), display=after_in_words(jobs))


def after_in_words(jobs: Sequence[str], *, quote_all: bool = False) -> str:
    words = []
    for job in jobs:
        is_plain = (
            re.fullmatch(r"[\w.-]+", job) and job.lower() not in _RESERVED and not _NUMBER.fullmatch(job)
        )
        words.append(job if is_plain and not quote_all else f'"{job}"')
    return f"after {joined(words)}"
