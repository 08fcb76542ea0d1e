"""Prints text, tables and JSON. Text that users wrote is never read as markup or as terminal codes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Annotated

import typer

from console.cli.terminal import COLUMN_GAP, as_json, write

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text without colour codes, and with every other control character written as an escape."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    write("line", printable(text))


def warn(text: str) -> None:
    write("warning", printable(text))


def print_json(value: object) -> None:
    write("json", value)


def print_json_list(items: Iterable[object]) -> None:
    """Prints what `print_json` would, with only one item in memory at a time."""
    separator = "["
    for item in items:
        print(separator + f"\n{as_json(item)}".replace("\n", "\n  "), end="")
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
    cells = [[_cell_text(cell) for cell in row] for row in rows]
    write("table", headers, cells, wrap)


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    return printable(str(cell))


def print_facts(facts: Mapping[str, object]) -> None:
    """Prints names and values in two columns. A fact whose value is None or empty is left out."""
    shown = {name: str(value) for name, value in facts.items() if value not in (None, "")}
    width = max(map(len, shown)) + COLUMN_GAP
    indented_break = "\n" + "".ljust(width)
    for name, value in shown.items():
        say(name.ljust(width) + value.replace("\n", indented_break))
