"""Setting variables in a .env file, with every other line left as the user wrote it."""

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
    lines, unwritten = [], dict(values)
    for binding in parse_stream(io.StringIO(text.rstrip("\n") + "\n" if text.strip() else "")):
        original, name = binding.original.string, binding.key
        if name is None or name not in values:
            lines.append(original)
        elif name in unwritten:
            lines.append(
                original[: len(original) - len(original.lstrip())] + _line(name, unwritten.pop(name))
            )
    write_private(path, "".join([*lines, *(_line(name, value) for name, value in unwritten.items())]))
