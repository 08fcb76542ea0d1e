"""Writes a command's output. All that depends on the terminal is here: its width, its colours and its encoding."""

import json
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Literal

Kind = Literal["line", "warning", "json", "table"]
# One piece of output: its kind, and the arguments for that kind's writer. It can travel as JSON.
Piece = tuple[Kind, Sequence[Any]]

# While `up` runs a command for another process, the pieces go into this list. That process then writes them.
collected: ContextVar[list[Piece] | None] = ContextVar("collected", default=None)

_MIN_WRAPPED_WIDTH = 12
COLUMN_GAP = 2
_PIPE_WIDTH = 10_000  # so wide that no row is wrapped
_STYLES = {
    **dict.fromkeys(("succeeded", "sent", "ok", "working"), "green"),
    **dict.fromkeys(("failed", "timed_out", "lost", "dead"), "red"),
    **dict.fromkeys(("paused", "skipped", "pending", "warning", "starting", "draining"), "yellow"),
}


def write(kind: Kind, *values: object) -> None:
    pieces = collected.get()
    if pieces is None:
        _WRITERS[kind](*values)
    else:
        pieces.append((kind, values))


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))


def _write_json(value: object) -> None:
    print(as_json(value))


def _write_warning(text: str) -> None:
    sys.stdout.flush()
    print(f"Warning: {text}", file=sys.stderr)


def _write_table(headers: Sequence[str], cells: list[list[str]], wrap: Sequence[str]) -> None:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    min_width = 0
    for index, header in enumerate(headers):
        widest = max(cell_len(text) for text in (header, *(row[index] for row in cells)))
        if header in wrap:
            widest = min(widest, _MIN_WRAPPED_WIDTH)
        min_width += widest + COLUMN_GAP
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


_WRITERS: dict[Kind, Callable[..., None]] = {
    "line": print,
    "warning": _write_warning,
    "json": _write_json,
    "table": _write_table,
}
