"""Says a watcher in plain words, such as `when process 4242 exits`."""

from wakeline.common.durations import format_duration
from wakeline.common.masking import shown_url
from wakeline.common.variables import VARIABLE
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.watch.reading_options import reading_in_words

_MAX_PART = 120


def watch_in_words(watch: Watch) -> str:
    if watch.kind == "silence":
        return f"after {format_duration(watch.seconds or 0)} of silence"
    if watch.kind == "event":
        return f"on event {_short(watch.subject)}"
    words = _condition(watch) + reading_in_words(watch)
    if watch.every:
        words += f", checked every {format_duration(watch.every)}"
    if watch.checked:
        words += f", checked {watch.checked}"
    return words


def _item_condition(watch: Watch) -> str:
    source = _short(watch.subject)
    if watch.kind != "mail" and not watch.reads_file:
        source = _short(_url_without_secrets(watch.sources[0]))
    if len(watch.sources) > 1:
        source += f" and {len(watch.sources) - 1} more"
    match watch.kind:
        case "feed":
            words = f"for new entries of {source}"
        case "mail":
            words = f"for new mail in {source}"
        case "calendar" if watch.before:
            words = f"{format_duration(watch.before)} before each event of {source}"
        case "calendar":
            words = f"at each event of {source}"
        case _:
            words = f"for new items of {source}"
    filters = {
        "at": watch.json_path,
        "by the key": watch.items,
        "from": watch.sender,
        "with the subject": watch.mail_subject,
        "matching": watch.matching,
    }
    return words + "".join(f" {name} '{_short(part)}'" for name, part in filters.items() if part)


def _condition(watch: Watch) -> str:
    if watch.has_items:
        return _item_condition(watch)
    subject = _short(watch.subject)
    if watch.kind == "process":
        return f"when process {subject} exits"
    if watch.kind == "file" and watch.matching:
        return f"when {subject} gains a line matching '{_short(watch.matching)}'"
    if watch.kind == "url":
        subject = _short(_url_without_secrets(watch.subject))
    elif watch.kind == "command":
        subject = f"the output of `{subject}`"
    return f"when {subject} changes{_filters(watch)}"


def _filters(watch: Watch) -> str:
    filters = {
        " at": watch.selector or watch.json_path,
        " in the attribute": watch.attribute,
        " in lines matching": watch.matching,
        ", ignoring": watch.ignoring,
    }
    return "".join(f"{words} '{_short(part)}'" for words, part in filters.items() if part)


def _url_without_secrets(url: str) -> str:
    variable = VARIABLE.match(url)
    if variable and variable.end() < len(url):
        return f"{variable[0]}…"
    return shown_url(url)


def _short(part: str) -> str:
    line = " ".join(part.splitlines())
    if len(line) > _MAX_PART:
        return f"{line[: _MAX_PART - 1]}…"
    return line
