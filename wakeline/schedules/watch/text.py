"""Reads and writes a watcher as text, such as `file /var/log/syslog matching 'disk error'`.

Unlike a schedule's text it is not tidied, because paths, patterns and commands must stay exact.
"""

import re
from itertools import takewhile

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.parts import JOB_EVENT_PREFIX, OPTIONS, STORED_AS, USAGE, make_watch, watch_kind

_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
_WORD = re.compile(r"\S+")
_QUOTED_JOB_NAME = re.compile(rf"^({JOB_EVENT_PREFIX})([{''.join(_QUOTES)}])")
_ADDRESS = re.compile(r"\w+://|\$\{")
_MAX_TEXT = 20_000


def watch_from_text(value: str) -> Watch | None:
    """The watcher, or None if the text's first word is not a kind of watcher."""
    text = value.strip()
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
    first, *rest = text.split(maxsplit=1) or [""]
    kind = watch_kind(first)
    if not kind:
        return None
    if len(text) > _MAX_TEXT:
        raise BadInput(f"The watcher is over {_MAX_TEXT:,} characters long", "Shorten it.")
    words = "".join(rest)
    if kind == "event":
        # run.failed:'my job' means the same as 'run.failed:my job', as it does in a shell.
        words = _QUOTED_JOB_NAME.sub(r"\2\1", words)
    parts = split_parts(words)
    if kind == "silence":
        return make_watch(kind, _with_unit(parts), {})
    subject, *options = parts or [""]
    if kind == "feed":
        more = list(takewhile(_ADDRESS.match, options))
        subject, options = " ".join([subject, *more]), options[len(more) :]
    if kind == "calendar":
        options = _with_before_first(options)
    return make_watch(kind, subject, _options(kind, options))


def watch_as_text(watch: Watch) -> str:
    """The watcher as text that `watch_from_text` reads back. Unlike `display`, it includes the secrets in a URL."""
    if watch.kind == "silence":
        return f"silence {format_duration(watch.seconds or 0)}"
    given = watch.model_dump() | {option: getattr(watch, stored) for option, stored in STORED_AS.items()}
    for name in ("every", "before"):
        if given[name]:
            given[name] = format_duration(given[name])
    options = [_option_as_text(name, given[name]) for name in OPTIONS[watch.kind] if given[name]]
    return " ".join([watch.kind, *map(as_part, watch.sources), *options])


def _option_as_text(name: str, value: object) -> str:
    if value is True:
        return name
    if isinstance(value, dict):
        return " ".join(f"header {as_part(f'{header}: {text}')}" for header, text in value.items())
    return f"{name} {as_part(str(value))}"


def as_part(text: str) -> str:
    """Quotes the text unless it is a plain word. It picks a kind of quote that nothing in the text would close."""
    if _WORD.fullmatch(text) and text[0] not in _QUOTES and not _QUOTED_JOB_NAME.match(text):
        return text
    for opening, closing in _QUOTES.items():
        if not re.search(rf"{closing}\s", text):
            return f"{opening}{text}{closing}"
    return f'"{text}"'


def split_parts(text: str) -> list[str]:
    """Splits the text into words and quoted parts. A quote closes only at a word's end, so none needs an escape."""
    parts, at = [], 0
    while word := _WORD.search(text, at):
        part, at = word[0], word.end()
        if closing := _QUOTES.get(part[0]):
            end = re.compile(rf"{closing}(?!\S)").search(text, word.start() + 1)
            if not end:
                raise BadInput(f"A {part[0]} is not closed", f"End the part with {closing}.")
            part, at = text[word.start() + 1 : end.start()], end.end()
        parts.append(part)
    return parts


def _with_before_first(parts: list[str]) -> list[str]:
    """Turns `15m before` into `before 15m`, the order of all other options."""
    length = list(takewhile(lambda part: part.lower() not in OPTIONS["calendar"], parts))
    rest = parts[len(length) :]
    if length and rest and rest[0].lower() == "before":
        return ["before", *length, *rest[1:]]
    return parts


def _options(kind: WatchKind, parts: list[str]) -> dict[str, object]:
    options: dict[str, object] = {}
    known = OPTIONS[kind]
    headers: list[str] = []
    while parts:
        word, *parts = parts
        name = _option_name(word)
        if name not in known:
            raise _extra_word(kind, word, after_header=bool(headers))
        if name in options and name != "headers":
            raise BadInput(f"{name!r} is given twice", "Keep one.")
        if name == "unordered":
            options[name] = True
            continue
        if not parts:
            raise BadInput(f"Nothing follows {name!r}", USAGE[kind])
        value, *parts = parts
        if name == "headers":
            headers.append(value)
            options[name] = headers
            continue
        if name in ("every", "before", "checked"):
            # A time may be several words, as in `every 1 hour 30 minutes`. It ends at the next option.
            ends = set(known)
            if name == "checked":
                ends -= {"every", "from", "before"}  # a schedule can have these words
            words = [value]
            while parts and _option_name(parts[0]) not in ends:
                words.append(parts.pop(0))
            value = _with_unit(words)
        options[name] = value
    return options


def _extra_word(kind: WatchKind, word: str, *, after_header: bool) -> BadInput:
    known = OPTIONS[kind]
    takes = USAGE[kind]
    if known:
        takes = f"It takes {', '.join(known)}. Quote a part that has spaces."
    if after_header:  # the word may be a part of a secret, so it is not shown
        return BadInput(f"The {kind} watcher has an extra word after a header", takes)
    return BadInput(f"The {kind} watcher has an extra word, {quoted(word)}", suggestion(word, known) or takes)


def _option_name(word: str) -> str:
    if word.lower() == "header":
        return "headers"
    return word.lower().removesuffix(":")


def _with_unit(parts: list[str]) -> str:
    text = " ".join(parts)
    if re.fullmatch(r"[\d.]+", text):
        raise BadInput(f"{quoted(text)} has no unit", "Write it like 30s, 5m or 3d.")
    return text
