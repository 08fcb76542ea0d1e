"""The formats that can be imported, and how a file's format is detected."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, cast, get_args

from console.moving_in.importers.crontab_lines import has_user_column, is_crontab, read_lines
from console.moving_in.importers.hermes import is_hermes_entry
from console.moving_in.importers.ofelia_ini import is_ofelia_file
from console.moving_in.importers.openclaw import is_openclaw_entry
from wakeline.common.documents import parse_document
from wakeline.common.documents.encoding import plain_lines
from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.operations.imports import entries_of

Format = Literal["wakeline", "hermes", "openclaw", "ofelia", "crontab", "system-crontab"]
FORMAT_DESCRIPTIONS: dict[Format, str] = {
    "wakeline": "a Wakeline job file",
    "hermes": "a Hermes job file",
    "openclaw": "an OpenClaw job file",
    "ofelia": "Ofelia's INI file",
    "crontab": "a user's crontab",
    "system-crontab": "a system crontab, with a user column",
}


def parse_format(word: str) -> Format:
    name = word.strip().lower()
    if name not in get_args(Format):
        fix = suggestion(name, FORMAT_DESCRIPTIONS) or f"Use one of {', '.join(FORMAT_DESCRIPTIONS)}."
        raise BadInput(f"{quoted(word)} is not a format", fix, field="format")
    return cast(Format, name)


def read_format(text: str, where: str, path: Path | None, told: Format | None) -> tuple[Format, list[object]]:
    """The file's format and its entries. `told` is the format that the user named, if any.

    A crontab and Ofelia's file have no entries here, because their readers parse the text themselves.
    """
    if told in ("ofelia", "crontab", "system-crontab"):
        return told, []
    if not told and is_ofelia_file(text):
        return "ofelia", []
    if not told and is_crontab(text):
        return _crontab_format(text, path), []
    if next(read_lines(text), None) is None:
        raise BadInput(
            f"{where} holds no jobs", "It is empty, or has only comments. Check that it is the right one."
        )
    document = parse_document(text, where)
    if isinstance(document, str):
        fix = "Give a Wakeline, Hermes, OpenClaw or Ofelia job file, or a crontab."
        raise BadInput(f"{where} is neither JSON, YAML nor a crontab", fix)
    values = entries_of(document, where)
    return told or _document_format(document, values), values


def own_entries(text: str, where: str) -> list[object]:
    """The entries of a Wakeline job file. A file of another program is refused."""
    form, values = read_format(plain_lines(text), where, None, None)
    if form != "wakeline":
        fix = "Bring it in with `cron import`. Then `cron export` prints a file that can be applied."
        raise BadInput(f"{where} is {FORMAT_DESCRIPTIONS[form]}", fix)
    return values


def _crontab_format(text: str, path: Path | None) -> Format:
    """For a file in one of cron's own places, the path decides. For any other, the content does."""
    place = str(path or "")
    if re.match(r"/etc/(crontab$|cron\.d/)", place):
        return "system-crontab"
    if not place.startswith("/var/spool/cron/") and has_user_column(text):
        return "system-crontab"
    return "crontab"


def _document_format(document: object, values: list[object]) -> Format:
    if isinstance(document, Mapping) and "openclaw" in str(document.get("$schema")):
        return "openclaw"
    if any(is_openclaw_entry(value) for value in values):
        return "openclaw"
    if any(is_hermes_entry(value) for value in values):
        return "hermes"
    return "wakeline"
