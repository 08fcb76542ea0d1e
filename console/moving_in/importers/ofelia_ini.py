"""Reads the sections of Ofelia's INI file. Its syntax is that of git's config, which `configparser` misreads."""

import re
from dataclasses import dataclass, field

from wakeline.common.errors import BadInput

_JOB_SECTION = re.compile(r'^[ \t]*\[[ \t]*job-[a-z-]+[ \t]+"', re.MULTILINE | re.IGNORECASE)
_SECTION = re.compile(r'\[\s*([\w-]+)\s*(?:"((?:\\.|[^"\\])*)")?\s*\]\s*(?:[;#].*)?')
# A value ends at a ; or # outside double quotes.
_OPTION = re.compile(r'([\w-]+)\s*(?:=((?:"(?:\\.|[^"\\])*+"|\\.|[^"\\;#])*+))?(?:[;#].*)?')
_ESCAPES = {'"': "", '\\"': '"', "\\\\": "\\", "\\n": "\n", "\\t": "\t"}


@dataclass
class Section:
    type: str
    name: str
    line: int
    options: dict[str, list[str]] = field(default_factory=dict)
    error: str | None = None  # about its first line that cannot be read
    warnings: list[str] = field(default_factory=list)


def is_ofelia_file(text: str) -> bool:
    """Whether it starts with a section and has a job's. A YAML job whose script writes such a file does not."""
    first_line = next((line for _, line in _lines(text)), "")
    return bool(_SECTION.fullmatch(first_line) and _JOB_SECTION.search(text))


def read_sections(text: str, where: str) -> list[Section]:
    """A section that is opened twice is one section."""
    sections: dict[tuple[str, str], Section] = {}
    section = None
    for number, line in _lines(text):
        heading = _SECTION.fullmatch(line)
        if heading:
            key = heading[1].lower(), _unquoted(heading[2] or "")
            section = sections.setdefault(key, Section(*key, number))
        elif section is None or line.startswith("["):
            raise BadInput(
                f"{where}: line {number} is not a section's heading", 'Write it like [job-exec "NAME"].'
            )
        else:
            _add_option(section, number, line)
    return list(sections.values())


def _lines(text: str) -> list[tuple[int, str]]:
    """The lines with their numbers, without comments and empty ones. One that ends in a backslash goes on."""
    lines: list[tuple[int, list[str]]] = []
    goes_on = False
    for number, line in enumerate(text.split("\n"), 1):
        if not goes_on:
            if line.strip()[:1] in ("", ";", "#"):
                continue
            lines.append((number, []))
        goes_on = line.endswith("\\")
        _, parts = lines[-1]
        parts.append(line.removesuffix("\\"))
    return [(number, "".join(parts).strip()) for number, parts in lines]


def _add_option(section: Section, number: int, line: str) -> None:
    option = _OPTION.fullmatch(line)
    if not option:
        section.error = (
            section.error or f"line {number} cannot be read. Write `name = value`, and close its quotes."
        )
        return
    name = option[1].lower()
    written = "true" if option[2] is None else option[2].strip()
    section.options.setdefault(name, []).append(_unquoted(written))
    if name == "command" and not written.startswith('"') and re.search(r'(?<!\\)"', written):
        section.warnings.append(
            "command: the file's syntax drops its double quotes, as it did for Ofelia. "
            "If they are to hold words together, write single ones."
        )


def _unquoted(text: str) -> str:
    return re.sub(r'"|\\.', lambda piece: _ESCAPES.get(piece[0], piece[0]), text)
