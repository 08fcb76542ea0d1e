"""Checks a watcher's subject and options, and builds the `Watch`. The text and mapping parsers both end here."""

import re
from collections.abc import Mapping

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.common.patterns import pattern
from wakeline.schedules.spelling import shown
from wakeline.schedules.watch.check_times import read_checked
from wakeline.schedules.watch.description import watch_in_words
from wakeline.schedules.watch.json_path import read_json_path
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.reading_options import READING_OPTIONS, reading_fields
from wakeline.schedules.watch.sources import (
    MAIL_USAGE,
    calendar_subject,
    check_mail_login,
    check_web_url,
    mail_folder,
)

_TIMING = ("every", "checked")
OPTIONS: dict[WatchKind, tuple[str, ...]] = {
    "file": ("matching", "unordered", *_TIMING),
    "process": _TIMING,
    "url": ("matching", "selector", "attribute", "json", "items", "ignoring", *READING_OPTIONS, *_TIMING),
    "command": ("matching", "ignoring", "unordered", *_TIMING),
    "feed": ("matching", "headers", "charset", *_TIMING),
    "mail": ("user", "password", "from", "subject", "matching", *_TIMING),
    "calendar": ("before", "matching", "headers", *_TIMING),
    "event": (),
    "silence": (),
}
# The options that `Watch` stores under another name.
STORED_AS = {"json": "json_path", "from": "sender", "subject": "mail_subject"}
USAGE: dict[WatchKind, str] = {
    "file": "Write it like: file /var/log/syslog matching 'disk error'",
    "process": "Write it like: process 4242, or: process rsync",
    "url": "Write it like: url https://example.com/news selector 'main h2' every 1h",
    "command": "Write it like: command 'df -h /' every 5m",
    "feed": "Write it like: feed https://example.com/feed.xml https://example.org/atom.xml matching Python",
    "mail": MAIL_USAGE,
    "calendar": "Write it like: calendar https://example.com/team.ics 15m before",
    "event": "Write it like: event deploy.done, or: event 'run.failed:Nightly backup'",
    "silence": "Write it like: silence 3d",
}
EVENT_NAME = re.compile(r"[A-Za-z0-9._:-]{1,128}")
JOB_EVENT_PREFIX = r"run\.(?:succeeded|failed):"
# After its prefix, the event of a job has the job's id or its name, which is free text.
_JOB_EVENT = re.compile(JOB_EVENT_PREFIX + r"[^\x00-\x1f\x7f-\x9f]{1,200}")
_ATTRIBUTE_NAME = re.compile(r"""[^\s"'<>/=\[\],]+""")
_FORBIDDEN = r"[\x00-\x08\n-\x1f\ud800-\udfff]"
_FORBIDDEN_IN_COMMAND = r"[\x00\ud800-\udfff]"  # a command may have several lines
_MAX_PART = 4096
_MIN_CHECK_SECONDS = 0.05
_MAX_FEEDS = 500
_MAX_BEFORE_DAYS = 366
_MAX_PID = 2**31 - 1


def watch_kind(word: object) -> WatchKind | None:
    """The kind of watcher that the word names, or None."""
    if not isinstance(word, str):
        return None
    return next((kind for kind in OPTIONS if kind == word.strip().lower()), None)


def make_watch(kind: WatchKind, subject: object, options: Mapping[str, object]) -> Watch:
    if subject is None or not str(subject).strip():
        raise BadInput(f"The {kind} watcher does not say what to watch", USAGE[kind])
    texts = {
        name: _text(name, value)
        for name, value in options.items()
        if name not in ("every", "before", *READING_OPTIONS)
    }
    _check_filters(texts)
    if options.get("unordered") and "items" in options:
        raise BadInput("Items are told apart by their keys, in any order", "Drop `unordered`.")
    if kind == "mail":
        check_mail_login(texts)
    if kind == "silence":
        watched, seconds = "", _silence(subject)
    else:
        watched, seconds = _subject(kind, subject), None
    every, checked = _timing(options.get("every"), texts.get("checked"))
    watch = Watch(
        kind=kind,
        subject=watched,
        seconds=seconds,
        matching=texts.get("matching"),
        ignoring=texts.get("ignoring"),
        selector=texts.get("selector"),
        attribute=texts.get("attribute"),
        json_path=texts.get("json"),
        every=every,
        checked=checked,
        items=texts.get("items"),
        before=_before(options.get("before")),
        user=texts.get("user"),
        password=texts.get("password"),
        sender=texts.get("from"),
        mail_subject=texts.get("subject"),
        **reading_fields(kind, options),
    )
    # The label is not the text as it was typed, because a URL in that may hold a secret.
    return watch.model_copy(update={"display": watch_in_words(watch)})


def with_checked(schedule: object, text: object) -> Watch:
    """The watcher, with the `checked` that was written beside it in a job."""
    if not isinstance(schedule, Watch) or "checked" not in OPTIONS[schedule.kind]:
        fix = (
            "Leave it out. It is for watchers of files, processes, URLs, commands, feeds, mail and calendars."
        )
        raise BadInput("this job's schedule has nothing to check", fix, field="checked")
    every, checked = _timing(None, _text("checked", text))
    watch = schedule.model_copy(update={"every": every, "checked": checked})
    return watch.model_copy(update={"display": watch_in_words(watch)})


def _check_filters(texts: Mapping[str, str]) -> None:
    for name in texts.keys() & {"matching", "ignoring", "from", "subject"}:
        pattern(texts[name])
    if "selector" in texts and "json" in texts:
        raise BadInput("A selector is for HTML, and a JSON path is for JSON", "Keep one of them.")
    if "selector" in texts:
        _check_selector(texts["selector"])
    if "attribute" in texts:
        _check_attribute(texts["attribute"], texts.get("selector"))
    for name in texts.keys() & {"json", "items"}:
        read_json_path(texts[name])
    for name in ("selector", "ignoring"):
        if name in texts and "items" in texts:
            raise BadInput(f"{name} does not go with items, which compares only keys", "Keep one of them.")


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BadInput(f"{name} is text, not {shown(value)}", "Put it in quotes.")
    text = str(value)
    if not text:
        raise BadInput(f"{name} is empty", "Fill it in, or leave it out.")
    if len(text) > _MAX_PART:
        raise BadInput(f"{name} is over {_MAX_PART:,} characters long", "Shorten it.")
    forbidden = _FORBIDDEN_IN_COMMAND if name == "command" else _FORBIDDEN
    if re.search(forbidden, text):
        raise BadInput(f"{name} has a character that cannot be printed", "Type it again.")
    return text


def _subject(kind: WatchKind, value: object) -> str:
    if kind == "feed":
        return _feeds(value)
    text = _text(kind, value)
    if kind == "event" and not (EVENT_NAME.fullmatch(text) or _JOB_EVENT.fullmatch(text)):
        fix = "Use up to 128 letters, digits and . _ : -, or a job's name after run.succeeded: or run.failed:"
        raise BadInput(f"{quoted(text)} is not an event's name", fix)
    if kind == "process" and re.fullmatch(r"[+-]?\d+", text):
        if not 0 < int(text) <= _MAX_PID:
            raise BadInput(f"{quoted(text)} is not a pid", USAGE[kind])
        return str(int(text))
    if kind == "url":
        check_web_url(text, USAGE[kind])
    if kind == "mail":
        mail_folder(text)
    if kind == "calendar":
        return calendar_subject(text, USAGE[kind])
    return text


def _feeds(value: object) -> str:
    """The addresses with a space between them, from a list or from such a text."""
    if isinstance(value, list):
        addresses = [_text("feed", address).strip().replace(" ", "%20") for address in value]
    else:
        addresses = [_text("feed", address) for address in str(value).split()]
    if not 0 < len(addresses) <= _MAX_FEEDS:
        raise BadInput(f"A feed watcher takes from 1 to {_MAX_FEEDS} addresses", USAGE["feed"])
    for address in addresses:
        check_web_url(address, USAGE["feed"])
    return " ".join(dict.fromkeys(addresses))


def _check_selector(text: str) -> None:
    import soupsieve

    try:
        soupsieve.compile(text)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError, RecursionError):
        fix = "Write it like '#price', 'main h2' or, for the XML element dc:creator, 'dc|creator'."
        raise BadInput(f"{quoted(text)} is not a CSS selector", fix) from None


def _check_attribute(name: str, selector: str | None) -> None:
    fix = "Write it like: selector a.download attribute href"
    if not selector:
        raise BadInput("An attribute needs a selector, which says whose attribute it is", fix)
    if not _ATTRIBUTE_NAME.fullmatch(name):
        raise BadInput(f"{quoted(name)} is not the name of an attribute", fix)


def _silence(value: object) -> int:
    seconds = parse_duration(value)
    if seconds < 1 or seconds != int(seconds):
        raise BadInput("A silence is a whole number of seconds, 1 at least", USAGE["silence"])
    return int(seconds)


def _before(value: object) -> float | None:
    if value is None:
        return None
    seconds = parse_duration(value)
    if seconds > _MAX_BEFORE_DAYS * 86400:
        raise BadInput(f"A calendar fires at most {_MAX_BEFORE_DAYS} days before an event", USAGE["calendar"])
    return seconds or None


def _timing(every: object, checked: str | None) -> tuple[float | None, str | None]:
    """The values of `every` and `checked`. A `checked` that is a plain interval becomes `every`."""
    if every is not None and checked is not None:
        raise BadInput("Both every and checked say when the watcher is checked", "Keep one of them.")
    if every is not None:
        return _every(every), None
    if checked is None:
        return None, None
    schedule = read_checked(checked)
    if isinstance(schedule, str):
        return None, schedule
    return float(schedule), None


def _every(value: object) -> float:
    if isinstance(value, str) and value.lower() in ("second", "minute", "hour", "day", "week"):
        value = f"1 {value}"
    seconds = parse_duration(value)
    if seconds < _MIN_CHECK_SECONDS:
        raise BadInput("Checks are 50ms apart at least", "Give a longer time, such as 'every 30s'.")
    return seconds
