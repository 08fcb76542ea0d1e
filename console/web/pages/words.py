"""Formats numbers, durations and times for the dashboard, short enough for a table."""

from datetime import datetime

from markupsafe import Markup

from console.cli.printing import printable
from wakeline.model import spend
from wakeline.model.runs import Run

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def span(seconds: float | None) -> str:
    """A duration in its two largest units, such as "2h 5m"."""
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    rest = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        number, rest = divmod(rest, size)
        if number:
            parts.append(f"{number}{unit}")
        elif parts:
            parts.append("")  # a unit at zero counts as one of the two, so 1d 0h 5m is "1d"
    return " ".join(parts[:2]).strip()


def distance(moment: datetime, now: datetime) -> str:
    """How far a moment is from now, such as "in 5m" or "2h ago"."""
    ahead = moment.timestamp() - now.timestamp()
    seconds = round(abs(ahead))
    if seconds < 1:
        return "now"
    step = _rounding_step(seconds)
    text = span(round(seconds / step) * step)
    return f"in {text}" if ahead > 0 else f"{text} ago"


def _rounding_step(seconds: int) -> int:
    """The further away a moment is, the more roughly it is given."""
    if seconds < 60:
        return 1
    if seconds < 6 * 3600:
        return 60
    if seconds < 3 * 86400:
        return 3600
    return 86400


def took(run: Run, now: datetime) -> float | None:
    """The seconds that a run took, or has taken so far. None if it has not started or was lost."""
    end = now if run.status == "running" else run.finished_at
    if run.started_at is None or end is None or run.status == "lost":
        return None
    return max(end.timestamp() - run.started_at.timestamp(), 0)


def compact(number: float) -> str:
    """A number in three digits at most, such as "12.3k"."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:g}"


def dollars(cost: float | None) -> str:
    if not cost:
        return "–"
    return spend.dollars(cost)


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 run" or "2 runs"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def with_code(text: str) -> Markup:
    """Escapes text, and turns what stands between backticks into <code>. Errors quote commands that way."""
    text = printable(text)
    if text.count("`") % 2 == 1:
        return Markup.escape(text)
    html = Markup()
    for index, part in enumerate(text.split("`")):
        is_code = index % 2 == 1
        if is_code:
            html += Markup("<code>{}</code>").format(part)
        else:
            html += Markup.escape(part)
    return html
