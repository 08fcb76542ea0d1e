"""Sets variables in a .env file, and leaves every other line as the user wrote it."""

import io
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from wakeline.common.documents import decode
from wakeline.config.home import write_private


def _line(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"{name}='{escaped}'\n"


def set_variables(path: Path, values: Mapping[str, str]) -> None:
    path = path.resolve()  # a link into someone's dotfiles stays a link
    text = decode(path.read_bytes(), str(path)) if path.exists() else ""
    text = text.rstrip("\n") + "\n" if text.strip() else ""  # so that a new line can follow the last
    lines = []
    unwritten = dict(values)
    for binding in parse_stream(io.StringIO(text)):
        original, name = binding.original.string, binding.key
        if name is None or name not in values:
            lines.append(original)
        elif name in unwritten:  # the variable's first line is replaced, and any later one is dropped
            space_before = original.removesuffix(original.lstrip())
            lines.append(space_before + _line(name, unwritten.pop(name)))
    lines += [_line(name, value) for name, value in unwritten.items()]
    write_private(path, "".join(lines))
