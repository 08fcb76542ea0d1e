"""Changes one section of config.yaml, and leaves every other line as the user wrote it."""

from pathlib import Path

import yaml

from wakeline.common.documents import decode, parse_document
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import field_name
from wakeline.config.home import write_private


def set_section(path: Path, name: str, values: dict[str, object] | str) -> None:
    """Sets the given fields of a section, and keeps its other fields. An empty value removes its field."""
    path = path.resolve()  # if the file is a link, change what it points to
    text = decode(path.read_bytes(), str(path)) if path.exists() else ""
    before = _sections(text, path) or {}
    section = yaml.safe_dump({name: _merged(before.get(name), values)}, sort_keys=False, allow_unicode=True)
    new_text = _with_section(text, name, section)

    # The edit works on lines, so check that the new file says exactly what it should.
    try:
        after = _sections(new_text, path)
    except BadInput:
        after = None
    # The section is parsed too, because `parse_document` returns numbers and booleans as text.
    written = parse_document(section, str(path))
    if not isinstance(written, dict) or after != before | written:
        raise WakelineError(
            f"{path} is laid out in a way that cannot be edited safely", f"Add this to it:\n{section}"
        )
    write_private(path, new_text)


def _sections(text: str, path: Path) -> dict[str, object] | None:
    """The file's top-level values by name, or None if it is not a mapping."""
    document = parse_document(text, str(path))
    if not isinstance(document, dict):
        return None
    return {field_name(key): value for key, value in document.items()}


def _merged(old: object, values: dict[str, object] | str) -> object:
    if not isinstance(values, dict):
        return values
    merged = dict(old) if isinstance(old, dict) else {}
    for key, value in values.items():
        if value:
            merged[key] = value
        else:
            merged.pop(key, None)
    return merged


def _with_section(text: str, name: str, section: str) -> str:
    """The text with `section` in place of the section of that name, or at the end if there is none."""
    lines = text.splitlines(keepends=True)
    for start, line in enumerate(lines):
        if line.lower().startswith(f"{name}:"):
            end = _end_of_section(lines, start)
            return "".join([*lines[:start], section, *lines[end:]])
    if text.strip():
        return f"{text.rstrip()}\n\n{section}"
    return text + section


def _end_of_section(lines: list[str], start: int) -> int:
    """The index after the section's last field. Blank lines and comments below that field are not part of it."""
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.startswith((" ", "\t", "#", "\n")):
            break
        if line.strip() and not line.strip().startswith("#"):
            end = index + 1
    return end
