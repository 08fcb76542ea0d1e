"""Prints text, tables and JSON. Text that users wrote is never read as markup or as terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MIN_WRAPPED_WIDTH = 12
_COLUMN_GAP = 2
_PIPE_WIDTH = 10_000  # so wide that no row is wrapped
_STYLES = {
    **dict.fromkeys(("succeeded", "sent", "ok", "working"), "green"),
    **dict.fromkeys(("failed", "timed_out", "lost", "dead"), "red"),
    **dict.fromkeys(("paused", "skipped", "pending", "warning", "starting", "draining"), "yellow"),
}


def printable(text: str) -> str:
    """The text without colour codes, and with every other control character written as an escape."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    sys.stdout.flush()
    print(f"Warning: {printable(text)}", file=sys.stderr)


def _as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))


def print_json(value: object) -> None:
    print(_as_json(value))


def print_json_list(items: Iterable[object]) -> None:
    """Prints what `print_json` would, with only one item in memory at a time."""
    separator = "["
    for item in items:
        print(separator + f"\n{_as_json(item)}".replace("\n", "\n  "), end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def shown_time(moment: datetime | None) -> str:
    return moment.isoformat(timespec="seconds") if moment else ""


def clipped(text: str | None, width: int) -> str:
    """The text on one line, cut to at most `width` characters."""
    if not text:
        return ""
    start = text[: width * 8]  # the text may be megabytes long, and this leaves room for white space
    line = " ".join(start.split())
    if len(line) <= width:
        return line
    return f"{line[: width - 1]}…"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], wrap: Sequence[str] = ()) -> None:
    """In a narrow terminal only the `wrap` columns are wrapped, so that ids and times can be copied whole."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_cell_text(cell) for cell in row] for row in rows]
    table = Table(box=None, pad_edge=False, header_style="bold")
    min_width = 0
    for index, header in enumerate(headers):
        widest = max(cell_len(text) for text in (header, *(row[index] for row in cells)))
        if header in wrap:
            widest = min(widest, _MIN_WRAPPED_WIDTH)
        min_width += widest + _COLUMN_GAP
        table.add_column(header, no_wrap=header not in wrap, overflow="fold")
    for row in cells:
        table.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in row))
    console = Console()
    if console.is_terminal:
        console.width = max(console.width, min_width)
    else:
        console.width = _PIPE_WIDTH
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    return printable(str(cell))


def print_facts(facts: Mapping[str, object]) -> None:
    """Prints names and values in two columns. A fact whose value is None or empty is left out."""
    shown = {name: str(value) for name, value in facts.items() if value not in (None, "")}
    width = max(map(len, shown)) + _COLUMN_GAP
    indented_break = "\n" + "".ljust(width)
    for name, value in shown.items():
        say(name.ljust(width) + value.replace("\n", indented_break))
