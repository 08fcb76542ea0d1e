"""Reads a hook or a ping from text or from a mapping, and writes it as text."""

from collections.abc import Mapping
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.patterns import pattern
from wakeline.common.variables import VARIABLE
from wakeline.schedules.inbound.models import Hook, Inbound, Ping
from wakeline.schedules.spelling import MAX_LENGTH, shown
from wakeline.schedules.text import read_text
from wakeline.schedules.watch.check_times import read_checked
from wakeline.schedules.watch.json_path import read_json_path
from wakeline.schedules.watch.text import as_part, split_parts

_KINDS = {"hook": "hook", "webhook": "hook", "ping": "ping"}
_OPTIONS = {"hook": ("secret", "json", "matching"), "ping": ("expr",)}
_OTHER_NAMES = {"json_path": "json", "cron": "expr"}


def inbound_kind(value: object) -> str | None:
    """`hook` or `ping`, if the schedule as a user wrote it is one of those."""
    if isinstance(value, Inbound):
        return value.kind
    word: object = None
    if isinstance(value, str):
        word, _ = _first_word(value)
    elif isinstance(value, Mapping):
        word = next((item for key, item in value.items() if _plain(key) == "kind"), None)
    return _KINDS.get(_plain(word))


def read_inbound(value: object) -> Inbound | None:
    """The hook or the ping, or None if the value is another kind of schedule."""
    kind = inbound_kind(value)
    if kind is None:
        return None
    if isinstance(value, Mapping):
        given = [(key, item) for key, item in value.items() if _plain(key) not in ("kind", "display", "tz")]
    else:
        given = _options_in_text(kind, _first_word(str(value))[1])
    options = _checked_options(kind, given)
    trigger = _hook(options) if kind == "hook" else _ping(options.get("expr"))
    return trigger.model_copy(update={"display": trigger.in_words})


def inbound_as_text(trigger: Inbound) -> str:
    if isinstance(trigger, Ping):
        return trigger.in_words
    options = {"secret": trigger.secret, "json": trigger.json_path, "matching": trigger.matching}
    return " ".join(["hook", *(f"{name} {as_part(value)}" for name, value in options.items() if value)])


def _plain(word: object) -> str:
    return word.strip().lower() if isinstance(word, str) else ""


def _first_word(text: str) -> tuple[str, str]:
    """The first word and the rest, without the quotes that Windows shells leave round a schedule."""
    text = text.strip()
    if text.startswith(("'", '"')) and text.endswith(text[0]):
        text = text[1:-1]
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest)


def _options_in_text(kind: str, text: str) -> list[tuple[object, object]]:
    if kind == "ping":
        return [("expr", text or None)]
    if len(text) > 4 * MAX_LENGTH:
        raise BadInput(f"The hook is over {4 * MAX_LENGTH:,} characters long", "Shorten it.")
    parts = split_parts(text)
    if len(parts) % 2:
        fix = "Write it like: hook secret ${NAME} json ref matching main. Quote a part that has spaces."
        raise BadInput("One of the hook's options has no value", fix)
    return list(zip(parts[::2], parts[1::2], strict=True))


def _checked_options(kind: str, given: list[tuple[object, object]]) -> dict[str, str]:
    known, options = _OPTIONS[kind], {}
    for key, value in given:
        if value is None:
            continue
        name = _OTHER_NAMES.get(_plain(key), _plain(key))
        if name not in known:
            fix = suggestion(name, known) or f"It takes {', '.join(known)}."
            raise BadInput(f"A {kind} has no option {shown(key)}", fix)
        if name in options:
            raise BadInput(f"{name!r} is given twice", "Keep one.")
        if not isinstance(value, str) or not value.strip() or len(value) > MAX_LENGTH:
            raise BadInput(f"{name} is a text of 1 to {MAX_LENGTH:,} characters", "Write it in quotes.")
        options[name] = value
    return options


def _hook(options: dict[str, str]) -> Hook:
    hook = Hook(secret=options.get("secret"), json_path=options.get("json"), matching=options.get("matching"))
    if hook.secret and not VARIABLE.fullmatch(hook.secret):
        fix = "Put it into the profile's .env, and write ${NAME} here. In a shell, use single quotes."
        raise BadInput("A hook's secret is not written into the job", fix)
    if hook.json_path:
        read_json_path(hook.json_path)
    if hook.matching:
        pattern(hook.matching)
    return hook


def _ping(text: str | None) -> Ping:
    if text is None:
        return Ping()
    if read_text(text, ZoneInfo("UTC"), datetime.now(UTC)).schedule.kind not in ("cron", "rrule"):
        fix = "Write it like `ping 0 3 * * *`. For a length of time, use `ping` with `expect_every`."
        raise BadInput(f"{quoted(text)} names no times that repeat", fix)
    return Ping(expr=str(read_checked(text)))
