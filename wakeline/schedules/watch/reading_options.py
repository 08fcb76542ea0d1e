"""Checks the options that say how a watcher asks for its subject and reads it: `headers`, `charset`, `unordered`.

No error here quotes a header's value, since that may be a secret.
"""

import re
from collections.abc import Mapping
from typing import Any

from wakeline.common.charsets import codec_for
from wakeline.common.errors import BadInput, quoted
from wakeline.common.variables import VARIABLE
from wakeline.schedules.spelling import shown
from wakeline.schedules.watch.model import Watch

READING_OPTIONS = ("headers", "charset", "unordered")
HEADER_VALUE = re.compile(r"[^\x00-\x08\n-\x1f\x7f\ud800-\udfff]{1,8192}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#%&*+.^_|~-]{1,100}")
_OWN_HEADERS = (
    *("host", "connection", "content-length", "transfer-encoding", "upgrade"),
    *("accept-encoding", "if-none-match", "if-modified-since"),
)
_MAX_HEADERS = 20
_HEADER_USAGE = "Write it like: header 'Authorization: Bearer ${API_TOKEN}'"


def reading_fields(kind: str, options: Mapping[str, object]) -> dict[str, Any]:
    """The fields of `Watch` that these options set."""
    fields: dict[str, Any] = {}
    if "headers" in options:
        fields["headers"] = _headers(options["headers"]) or None
    if "charset" in options:
        fields["charset"] = _charset(options["charset"])
    if "unordered" in options:
        if not isinstance(options["unordered"], bool):
            raise BadInput(f"unordered is true or false, not {shown(options['unordered'])}")
        fields["unordered"] = options["unordered"] or None
    if kind == "file" and fields.get("unordered") and "matching" in options:
        raise BadInput(
            "With `matching`, a file watcher does not compare the order of lines", "Drop `unordered`."
        )
    return fields


def reading_in_words(watch: Watch) -> str:
    """The end of a watcher's description. It has the names of headers, and never their values."""
    words = ""
    if watch.unordered:
        words += ", in any order"
    if watch.charset:
        words += f", read as {watch.charset}"
    if watch.headers:
        words += f", sending {' and '.join(watch.headers)}"
    return words


def _charset(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[\w.:-]{1,40}", value, re.A) or not codec_for(value):
        fix = "Write it like utf-8, euc-kr, shift_jis or windows-1251."
        raise BadInput(f"{shown(value)} is not a charset that pages can be read in", fix)
    return value.lower()


def _headers(given: object) -> dict[str, str]:
    pairs = _pairs(given)
    if len(pairs) > _MAX_HEADERS:
        raise BadInput(f"There are over {_MAX_HEADERS} headers", "Keep those that the server needs.")
    headers: dict[str, str] = {}
    for name, value in pairs:
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise BadInput("A header does not start with a name and a colon", _HEADER_USAGE)
        if name.lower() in _OWN_HEADERS:
            raise BadInput(f"Wakeline sets the header {quoted(name)} itself", "Leave it out.")
        if name.lower() in map(str.lower, headers):
            raise BadInput(f"The header {quoted(name)} is given twice", "Keep one.")
        headers[name] = _header_value(name, value)
    # They are sorted so that writing them in another order does not make it another watcher.
    return dict(sorted(headers.items()))


def _pairs(given: object) -> list[tuple[object, object]]:
    """Headers come as a mapping, or as one or more texts of the form `Name: value`."""
    if isinstance(given, Mapping):
        return list(given.items())
    pairs: list[tuple[object, object]] = []
    for line in given if isinstance(given, list) else [given]:
        if not isinstance(line, str) or ":" not in line:
            raise BadInput("A header does not start with a name and a colon", _HEADER_USAGE)
        name, _, value = line.partition(":")
        pairs.append((name.strip(), value))
    return pairs


def _header_value(name: str, given: object) -> str:
    header = f"The header {quoted(name)}"
    if isinstance(given, bool) or not isinstance(given, str | int):
        raise BadInput(f"{header} has a value that is not text", "Put it in quotes.")
    value = str(given).strip()
    # This is what is left when a shell has put its own, unset variable in place of ${NAME}.
    if value.lower() in ("", "bearer", "basic", "token"):
        fix = f"{_HEADER_USAGE}. Between a shell's double quotes, write \\${{API_TOKEN}}."
        raise BadInput(f"{header} lacks its value", fix)
    if not HEADER_VALUE.fullmatch(value):
        raise BadInput(f"{header} has a line break or a control character, or is over 8,192 characters long")
    if "${" in VARIABLE.sub("", value) or re.search(r"(^|\s)\$[A-Z_][A-Z0-9_]*$", value):
        raise BadInput(f"{header} has a variable that is not written as ${{NAME}}", _HEADER_USAGE)
    return value
