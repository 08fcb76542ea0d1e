"""Numbers and spans of time, short enough for a table."""

from datetime import datetime

from markupsafe import Markup

from console.cli.printing import printable
from wakeline.model.runs import Run

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def span(seconds: float | None) -> str:
    """Its two largest units."""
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
        if number or parts:
            parts.append(f"{number}{unit}" if number else "")
    return " ".join(parts[:2]).strip()


def distance(moment: datetime, now: datetime) -> str:
    ahead = moment.timestamp() - now.timestamp()
    seconds = round(abs(ahead))
    if seconds < 1:
        return "now"
    grain = 1 if seconds < 60 else 60 if seconds < 6 * 3600 else 3600 if seconds < 3 * 86400 else 86400
    text = span(round(seconds / grain) * grain)
    return f"in {text}" if ahead > 0 else f"{text} ago"


def took(run: Run, now: datetime) -> float | None:
    """So far, if it is running. Nobody knows how long a lost one took."""
    end = now if run.status == "running" else run.finished_at
    if run.started_at is None or end is None or run.status == "lost":
        return None
    return max(end.timestamp() - run.started_at.timestamp(), 0)


def compact(number: float) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:g}"


def dollars(cost: float | None) -> str:
    if not cost:
        return "–"
    return f"${cost:,.2f}" if cost >= 0.1 else f"${max(cost, 0.0001):.4f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def with_code(text: str) -> Markup:
    """Errors put commands in backticks."""
    parts = printable(text).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape("`".join(parts))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(parts))
