"""A watcher in plain words."""

from wakeline.common.durations import format_duration
from wakeline.common.masking import shown_url
from wakeline.common.variables import VARIABLE
from wakeline.schedules.watch.model import Watch

_MAX_PART = 120


def watch_in_words(watch: Watch) -> str:
    if watch.kind == "silence":
        return f"after {format_duration(watch.seconds or 0)} of silence"
    subject = _short(_url(watch.subject) if watch.kind == "url" else watch.subject)
    if watch.kind == "event":
        return f"on event {subject}"
    if watch.kind == "process":
        words = f"when process {subject} exits"
    elif watch.kind == "file" and watch.matching:
        words = f"when {subject} gains a line matching '{_short(watch.matching)}'"
    else:
        words = (
            f"when the output of `{subject}` changes"
            if watch.kind == "command"
            else f"when {subject} changes"
        )
        filters = {
            "at": watch.selector or watch.json_path,
            "in the attribute": watch.attribute,
            "in lines matching": watch.matching,
        }
        words += "".join(f" {word} '{_short(part)}'" for word, part in filters.items() if part)
        words += f", ignoring '{_short(watch.ignoring)}'" if watch.ignoring else ""
    return words + (f", checked every {format_duration(watch.every)}" if watch.every else "")


def _url(url: str) -> str:
    start = VARIABLE.match(url)
    return f"{start[0]}…" if start and start.end() < len(url) else shown_url(url)


def _short(part: str) -> str:
    line = " ".join(part.splitlines())
    return line if len(line) <= _MAX_PART else f"{line[: _MAX_PART - 1]}…"
