"""Compares two versions of a job field by field, and puts each difference into words that hold no secret."""

from collections.abc import Callable, Iterator
from datetime import datetime
from difflib import unified_diff
from shlex import join
from typing import Any, NamedTuple

from pydantic import BaseModel

from wakeline.common.masking import MASK, Mask, secret_values
from wakeline.common.value_types import value_text
from wakeline.model.job_changes import JobVersion
from wakeline.model.jobs import JOB_FIELDS, Job
from wakeline.model.params import declared_as_lines
from wakeline.model.targets import shown_target, shown_targets
from wakeline.schedules import describe

_UNREADABLE = "(cannot be read)"
# The id never changes, and the other two only repeat parts of `deliver` and `env`.
_NOT_COMPARED = {"id", "chat", "made_env"}
_IN_WORDS: dict[str, Callable[[Any], str]] = {
    "schedule": describe,
    "deliver": shown_targets,
    "alert_to": shown_targets,
    "origin": lambda origin: shown_target(origin.target),
    "args": join,
    "params": lambda params: ", ".join(declared_as_lines(params)),
}
# Comparing texts line by line can take the square of their length, so longer ones are shown whole.
_MAX_LINES_COMPARED = 1000


class Difference(NamedTuple):
    """One field that differs. A part of a field has a name such as `env.TOKEN` or `until.expires`.

    A value is None if the field is unset. The two are equal if they differ only in what is not shown.
    """

    field: str
    before: str | None
    after: str | None

    @property
    def has_lines(self) -> bool:
        return "\n" in f"{self.before}{self.after}"

    def in_one_line(self) -> str:
        if self.before == self.after:
            return f"{self.after} (changed in a part that is not shown)"
        return f"{_or_unset(self.before)} → {_or_unset(self.after)}"

    def lines(self) -> list[str]:
        """The lines that differ, after `-` or `+`, with their neighbours. `…` stands for the lines in between."""
        if self.before == self.after:
            return [" (changed in a part that is not shown)"]
        before, after = _lines_of(self.before), _lines_of(self.after)
        if max(len(before), len(after)) > _MAX_LINES_COMPARED:
            return [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
        without_headers = list(unified_diff(before, after, n=1, lineterm=""))[3:]
        return ["…" if line.startswith("@@") else line for line in without_headers]


class _Value(NamedTuple):
    exact: object
    text: str
    is_default: bool = False


def job_differences(before: Job | None, after: Job | None, mask: Mask) -> list[Difference]:
    """The fields in which two jobs differ. If one is None, these are the fields that the other sets.

    The values of `env` and the keys in URLs are left out, and `mask` hides the secrets that the caller knows.
    """
    old, new = _values(before), _values(after)
    if before is None or after is None:
        old, new = _without_defaults(old), _without_defaults(new)
    secrets = [secret_values(job.env, presume=False) for job in (before, after) if job]
    own_mask = Mask(set().union(*secrets))

    def shown(value: _Value | None) -> str | None:
        if value is None:
            return None
        return own_mask.text(mask.text(value.text))

    differences = []
    for name in sorted(old | new, key=_position):
        if name not in old or name not in new or old[name].exact != new[name].exact:
            differences.append(Difference(name, shown(old.get(name)), shown(new.get(name))))
    return differences


def version_differences(before: JobVersion | None, after: JobVersion | None, mask: Mask) -> list[Difference]:
    """Like `job_differences`, followed by the job's `state`, and its `source` if a job file owns it."""
    if any(version and version.job is None for version in (before, after)):
        return [Difference("job", _readability(before), _readability(after))]
    differences = job_differences(before.job if before else None, after.job if after else None, mask)
    if not (before and after and before.has_state_of(after)):
        differences.append(Difference("state", _state_in_words(before), _state_in_words(after)))
    if before and after and before.muted_until != after.muted_until:
        differences.append(Difference("muted_until", _mute_in_words(before), _mute_in_words(after)))
    old_source, new_source = (version.source if version else None for version in (before, after))
    if old_source != new_source:
        differences.append(Difference("source", old_source, new_source))
    return differences


def _values(job: Job | None) -> dict[str, _Value]:
    """The job's fields that have a value, and the parts of those that have parts."""
    values: dict[str, _Value] = {}
    if job is None:
        return values
    for name, field in JOB_FIELDS.items():
        value = getattr(job, name)
        if name in _NOT_COMPARED or value is None or (value in ((), {}) and value == field.default):
            continue
        is_default = value == field.default
        if name == "env":
            values |= {f"env.{variable}": _Value(text, MASK) for variable, text in value.items()}
        elif name in _IN_WORDS:
            values[name] = _Value(value, _IN_WORDS[name](value), is_default)
        elif isinstance(value, BaseModel):
            values.update(_parts(name, value))
        elif name == "command" and isinstance(value, tuple):
            values[name] = _Value(value, join(value))
        else:
            values[name] = _Value(value, value_text(value, field.value_type), is_default)
    return values


def _parts(name: str, value: BaseModel) -> Iterator[tuple[str, _Value]]:
    for part, item in value.model_dump(exclude_defaults=True).items():
        text = str(item)
        if isinstance(item, datetime):
            text = item.isoformat(timespec="seconds")
        elif item is True:
            text = "true"
        yield f"{name}.{part}", _Value(item, text)


def _without_defaults(values: dict[str, _Value]) -> dict[str, _Value]:
    return {name: value for name, value in values.items() if not value.is_default}


def _position(name: str) -> int:
    field, _, _ = name.partition(".")
    return list(JOB_FIELDS).index(field)


def _state_in_words(version: JobVersion | None) -> str | None:
    if version is None or version.job is None:
        return None
    words, pause = str(version.state), version.pause
    if pause and pause.paused_by_all:
        words += " with all jobs"
    if pause and pause.paused_until:
        words += f" until {pause.paused_until.astimezone(version.job.zone).isoformat(timespec='seconds')}"
    if version.paused_reason:
        words += f", because {version.paused_reason}"
    return words


def _mute_in_words(version: JobVersion) -> str | None:
    if version.job is None or version.muted_until is None:
        return None
    return version.muted_until.astimezone(version.job.zone).isoformat(timespec="seconds")


def _readability(version: JobVersion | None) -> str | None:
    if version is None:
        return None
    return version.job.name if version.job else _UNREADABLE


def _or_unset(text: str | None) -> str:
    if text is None:
        return "(unset)"
    return text or "(empty)"


def _lines_of(text: str | None) -> list[str]:
    return [] if text is None else text.split("\n")
