"""A watcher given as a mapping, such as `{kind: file, path: ...}`."""

from collections.abc import Mapping

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, suggestion
from wakeline.schedules.spelling import shown
from wakeline.schedules.watch.model import Watch, WatchKind
from wakeline.schedules.watch.parts import OPTIONS, make_watch, watch_kind

_SUBJECT_KEYS: dict[WatchKind, tuple[str, ...]] = {
    "file": ("path",),
    "process": ("pid", "name"),
    "url": ("url",),
    "command": ("command",),
    "event": ("name",),
    "silence": ("seconds", "minutes", "duration"),
}


def watch_from_mapping(value: Mapping[object, object]) -> Watch | None:
    """None if its kind is not a watcher's."""
    kind = next((watch_kind(item) for key, item in value.items() if _key(key) == "kind"), None)
    if kind is None:
        return None
    known = (*_SUBJECT_KEYS[kind], *OPTIONS[kind])
    subjects, options = [], {}
    for given, item in value.items():
        key = "json" if _key(given) == "json_path" else _key(given)
        # `tz` belongs to the job, and a dump has an empty subject for a silence.
        if item is None or key in ("kind", "display", "tz") or (key, item) == ("subject", ""):
            continue
        if key in (*_SUBJECT_KEYS[kind], "subject", kind):
            subjects.append(round(parse_duration(item) * 60, 6) if key == "minutes" else item)
        elif key not in known:
            fix = suggestion(key, known) or f"It takes {', '.join(known)}."
            raise BadInput(f"Kind {kind} has no key {shown(given)}", fix)
        elif key in options:
            raise BadInput(f"The key {key!r} is given twice", "Keep one.")
        else:
            options[key] = item
    if len(subjects) != 1:
        raise BadInput(f"Kind {kind} needs one {' or '.join(_SUBJECT_KEYS[kind])}", "Give exactly one.")
    return make_watch(kind, subjects[0], options)


def _key(given: object) -> str:
    return given.strip().lower() if isinstance(given, str) else ""
