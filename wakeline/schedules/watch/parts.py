"""Checks a watcher's subject and options, and builds the `Watch`. The text and mapping parsers both end here."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.common.masking import shown_url
from wakeline.common.patterns import pattern
from wakeline.common.variables import VARIABLE
from wakeline.schedules.spelling import shown
from wakeline.schedules.watch.description import watch_in_words
from wakeline.schedules.watch.json_path import read_json_path
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.reading_options import READING_OPTIONS, reading_fields

OPTIONS: dict[WatchKind, tuple[str, ...]] = {
    "file": ("matching", "unordered", "every"),
    "process": ("every",),
    "url": ("matching", "selector", "attribute", "json", "ignoring", *READING_OPTIONS, "every"),
    "command": ("matching", "ignoring", "unordered", "every"),
    "event": (),
    "silence": (),
}
USAGE: dict[WatchKind, str] = {
    "file": "Write it like: file /var/log/syslog matching 'disk error'",
    "process": "Write it like: process 4242, or: process rsync",
    "url": "Write it like: url https://example.com/news selector 'main h2' every 1h",
    "command": "Write it like: command 'df -h /' every 5m",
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
        name: _text(name, value) for name, value in options.items() if name not in ("every", *READING_OPTIONS)
    }
    _check_filters(texts)
    if kind == "silence":
        watched, seconds = "", _silence(subject)
    else:
        watched, seconds = _subject(kind, subject), None
    every = None
    if "every" in options:
        every = _every(options["every"])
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
        **reading_fields(kind, options),
    )
    # The label is not the text as it was typed, because a URL in that may hold a secret.
    return watch.model_copy(update={"display": watch_in_words(watch)})


def _check_filters(texts: Mapping[str, str]) -> None:
    for name in texts.keys() & {"matching", "ignoring"}:
        pattern(texts[name])
    if "selector" in texts and "json" in texts:
        raise BadInput("A selector is for HTML, and a JSON path is for JSON", "Keep one of them.")
    if "selector" in texts:
        _check_selector(texts["selector"])
    if "attribute" in texts:
        _check_attribute(texts["attribute"], texts.get("selector"))
    if "json" in texts:
        read_json_path(texts["json"])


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
    text = _text(kind, value)
    if kind == "event" and not (EVENT_NAME.fullmatch(text) or _JOB_EVENT.fullmatch(text)):
        fix = "Use up to 128 letters, digits and . _ : -, or a job's name after run.succeeded: or run.failed:"
        raise BadInput(f"{quoted(text)} is not an event's name", fix)
    if kind == "process" and re.fullmatch(r"[+-]?\d+", text):
        if not 0 < int(text) <= _MAX_PID:
            raise BadInput(f"{quoted(text)} is not a pid", USAGE[kind])
        return str(int(text))
    if kind == "url" and not _is_web_url(text):
        raise BadInput(f"{quoted(_without_secrets(text))} is not an http or https address", USAGE[kind])
    return text


def _without_secrets(bad_url: str) -> str:
    if "://" in bad_url:
        return shown_url(bad_url)
    before_query, _, _ = bad_url.partition("?")
    _, _, after_login = before_query.rpartition("@")
    return after_login


def _is_web_url(text: str) -> bool:
    if VARIABLE.match(text):
        return True
    try:
        url = urlsplit(VARIABLE.sub("1", text))
        return (
            url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and " " not in url.netloc
        )
    except ValueError:
        return False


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


def _every(value: object) -> float:
    if isinstance(value, str) and value.lower() in ("second", "minute", "hour", "day", "week"):
        value = f"1 {value}"
    seconds = parse_duration(value)
    if seconds < _MIN_CHECK_SECONDS:
        raise BadInput("Checks are 50ms apart at least", "Give a longer time, such as 'every 30s'.")
    return seconds
