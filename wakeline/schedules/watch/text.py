"""A watcher given as text. Unlike a schedule it is not tidied: paths, patterns and commands are exact."""

import re

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.parts import JOB_EVENT_PREFIX, OPTIONS, USAGE, make_watch, watch_kind

_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
_WORD = re.compile(r"\S+")
_QUOTED_JOB_NAME = re.compile(rf"^({JOB_EVENT_PREFIX})([{''.join(_QUOTES)}])")
_MAX_TEXT = 20_000


def watch_from_text(value: str) -> Watch | None:
    """None if the text does not begin as a watcher does."""
    text = value.strip()
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
    first, *rest = text.split(maxsplit=1) or [""]
    if not (kind := watch_kind(first)):
        return None
    if len(text) > _MAX_TEXT:
        raise BadInput(f"The watcher is over {_MAX_TEXT:,} characters long", "Shorten it.")
    words = "".join(rest)
    if kind == "event":
        # run.failed:'my job' means the same as 'run.failed:my job', as it does in a shell.
        words = _QUOTED_JOB_NAME.sub(r"\2\1", words)
    parts = _parts(words)
    if kind == "silence":
        return make_watch(kind, _with_unit(parts), {})
    return make_watch(kind, parts[0] if parts else None, _options(kind, parts[1:]))


def watch_as_text(watch: Watch) -> str:
    """What `watch_from_text` reads back. Unlike `display`, it holds any secret of a URL."""
    if watch.kind == "silence":
        return f"silence {format_duration(watch.seconds or 0)}"
    given = watch.model_dump() | {
        "json": watch.json_path,
        "every": watch.every and format_duration(watch.every),
    }
    options = (f"{name} {_as_part(str(given[name]))}" for name in OPTIONS[watch.kind] if given[name])
    return " ".join([watch.kind, _as_part(watch.subject), *options])


def _as_part(text: str) -> str:
    if _WORD.fullmatch(text) and text[0] not in _QUOTES and not _QUOTED_JOB_NAME.match(text):
        return text
    opening = min(_QUOTES, key=lambda quote: bool(re.search(rf"{_QUOTES[quote]}\s", text)))
    return f"{opening}{text}{_QUOTES[opening]}"


def _parts(text: str) -> list[str]:
    """A quote closes only at the end of a word, so that no character needs an escape."""
    parts, at = [], 0
    while word := _WORD.search(text, at):
        part, at = word[0], word.end()
        if closing := _QUOTES.get(part[0]):
            if not (end := re.compile(rf"{closing}(?!\S)").search(text, word.start() + 1)):
                raise BadInput(f"A {part[0]} is not closed", f"End the part with {closing}.")
            part, at = text[word.start() + 1 : end.start()], end.end()
        parts.append(part)
    return parts


def _options(kind: WatchKind, parts: list[str]) -> dict[str, object]:
    options: dict[str, object] = {}
    known = OPTIONS[kind]
    while parts:
        word, *parts = parts
        name = word.lower()
        if name not in known:
            takes = f"It takes {', '.join(known)}. Quote a part that has spaces." if known else USAGE[kind]
            raise BadInput(
                f"The {kind} watcher has an extra word, {quoted(word)}", suggestion(name, known) or takes
            )
        if name in options:
            raise BadInput(f"{name!r} is given twice", "Keep one.")
        if not parts:
            raise BadInput(f"Nothing follows {name!r}", USAGE[kind])
        length = 1
        while name == "every" and length < len(parts) and parts[length].lower() not in known:
            length += 1
        options[name] = _with_unit(parts[:length]) if name == "every" else parts[0]
        parts = parts[length:]
    return options


def _with_unit(parts: list[str]) -> str:
    text = " ".join(parts)
    if re.fullmatch(r"[\d.]+", text):
        raise BadInput(f"{quoted(text)} has no unit", "Write it like 30s, 5m or 3d.")
    return text
