"""Reads a watcher that is given as a mapping, such as `{kind: file, path: ...}`."""

from collections.abc import Mapping

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, suggestion
from wakeline.schedules.spelling import shown
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.parts import OPTIONS, STORED_AS, make_watch, watch_kind

_OPTION_STORED_AS = {stored: option for option, stored in STORED_AS.items()}
_SUBJECT_KEYS: dict[WatchKind, tuple[str, ...]] = {
    "file": ("path",),
    "process": ("pid", "name"),
    "url": ("url",),
    "command": ("command",),
    "feed": ("url", "urls"),
    "mail": ("url",),
    "calendar": ("url", "path"),
    "event": ("name",),
    "silence": ("seconds", "minutes", "duration"),
}


def watch_from_mapping(value: Mapping[object, object]) -> Watch | None:
    """The watcher, or None if the mapping's kind is not a watcher's."""
    kind = next((watch_kind(item) for key, item in value.items() if _key(key) == "kind"), None)
    if kind is None:
        return None
    known = (*_SUBJECT_KEYS[kind], *OPTIONS[kind])
    subject_keys = [*_SUBJECT_KEYS[kind], kind]
    # An export has a mail folder's address as `subject`. Beside `url`, that key is the filter on a mail's subject.
    if kind != "mail" or not any(_key(given) in subject_keys for given in value):
        subject_keys.append("subject")
    subjects, options = [], {}
    for given, item in value.items():
        key = _key(given)
        if _is_ignored(key, item):
            continue
        if key in subject_keys:
            subjects.append(_subject(key, item))
            continue
        key = _OPTION_STORED_AS.get(key, key)
        if key not in known:
            fix = suggestion(key, known) or f"It takes {', '.join(known)}."
            raise BadInput(f"Kind {kind} has no key {shown(given)}", fix)
        if key in options:
            raise BadInput(f"The key {key!r} is given twice", "Keep one.")
        options[key] = item
    if len(subjects) != 1:
        raise BadInput(f"Kind {kind} needs one {' or '.join(_SUBJECT_KEYS[kind])}", "Give exactly one.")
    return make_watch(kind, subjects[0], options)


def _key(given: object) -> str:
    if not isinstance(given, str):
        return ""
    return given.strip().lower()


def _is_ignored(key: str, item: object) -> bool:
    """`tz` belongs to the job, and an exported silence watcher has an empty `subject`."""
    return item is None or key in ("kind", "display", "tz") or (key == "subject" and item == "")


def _subject(key: str, item: object) -> object:
    if key == "minutes":
        return round(parse_duration(item) * 60, 6)
    return item
