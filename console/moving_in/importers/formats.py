"""Tells a job file's format by its content."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, cast, get_args

from console.moving_in.importers.crontab_lines import has_user_column, is_crontab, read_lines
from console.moving_in.importers.hermes import is_hermes_entry
from console.moving_in.importers.openclaw import is_openclaw_entry
from wakeline.common.documents import parse_document
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.operations.imports import entries_of

Format = Literal["wakeline", "hermes", "openclaw", "crontab", "system-crontab"]
NAMES: dict[Format, str] = {
    "wakeline": "a Wakeline job file",
    "hermes": "a Hermes job file",
    "openclaw": "an OpenClaw job file",
    "crontab": "a user's crontab",
    "system-crontab": "a system crontab, with a user column",
}


def parse_format(word: str) -> Format:
    if (name := word.strip().lower()) not in get_args(Format):
        fix = suggestion(name, NAMES) or f"Use one of {', '.join(NAMES)}."
        raise BadInput(f"{quoted(word)} is not a format", fix, field="format")
    return cast(Format, name)


def read_format(text: str, where: str, path: Path | None, told: Format | None) -> tuple[Format, list[object]]:
    """The format, and the entries if it is one in JSON or YAML."""
    if told in ("crontab", "system-crontab"):
        return told, []
    if not told and is_crontab(text):
        # Where cron keeps a file says which kind it is.
        place = str(path or "")
        system = re.match(r"/etc/(crontab$|cron\.d/)", place) or (
            not place.startswith("/var/spool/cron/") and has_user_column(text)
        )
        return "system-crontab" if system else "crontab", []
    if next(read_lines(text), None) is None:
        raise BadInput(
            f"{where} holds no jobs", "It is empty, or has only comments. Check that it is the right one."
        )
    document = parse_document(text, where)
    if isinstance(document, str):
        fix = "Give a Wakeline, Hermes or OpenClaw job file, or a crontab."
        raise BadInput(f"{where} is neither JSON, YAML nor a crontab", fix)
    values = entries_of(document, where)
    schema = document.get("$schema") if isinstance(document, Mapping) else None
    if not told and ("openclaw" in str(schema) or any(map(is_openclaw_entry, values))):
        return "openclaw", values
    return told or ("hermes" if any(map(is_hermes_entry, values)) else "wakeline"), values
