"""Parses YAML, and explains its syntax errors without quoting the text, which may hold secrets."""

import re

import yaml

from wakeline.common.documents.limits import too_deep
from wakeline.common.documents.yaml_tree import QUOTE_IT, YamlTree
from wakeline.common.errors import BadInput

# libyaml is many times faster, and some builds of PyYAML lack it.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
# The part of an error in which PyYAML's pure-Python parser quotes the text.
_FOUND = re.compile(r", but .*|(?:(?<=character)|(?<=handle)) ['\"].*['\"]")
_FIXES = {
    "mapping values": "Put a value that contains ': ' in quotes, and check the indentation.",
    "escape": "Use single quotes round a value with backslashes, or write each one twice.",
    "hexdecimal": "Use single quotes round a value with backslashes, or write each one twice.",
    "quoted scalar": "Close the quote.",
}


def parse_yaml(text: str, where: str) -> object:
    if forbidden := _FORBIDDEN.search(text):
        start = forbidden.start()
        line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
        raise BadInput(
            f"{where}, line {line}, column {column}: there is a control character or a broken one",
            "Remove it, and save the file as UTF-8.",
        )
    loader = _LOADER(text)
    try:
        return YamlTree(loader.get_event, where).document()
    except BadInput:
        raise
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, where) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise BadInput(f"{where}: not valid YAML", "Check its escapes, tags and directives.") from None
    finally:
        loader.dispose()


def _explained(error: yaml.MarkedYAMLError, text: str, where: str) -> BadInput:
    line, column = _position(error)
    place = f"{where}, line {line + 1}, column {column + 1}"
    # libyaml can look far enough ahead to meet its own limit before ours.
    if "nesting depth" in (error.problem or ""):
        return too_deep(place)
    if mistake := _common_mistake(text, line, column):
        cause, fix = mistake
        return BadInput(f"{place}: {cause}", fix)
    problem = _FOUND.sub("", f"{error.problem} {error.context or ''}".strip())
    fix = next((fix for sign, fix in _FIXES.items() if sign in problem), "")
    return BadInput(
        f"{place}: not valid YAML ({problem})",
        fix or "Check the indentation, colons, quotes and brackets at or just before that place.",
    )


def _position(error: yaml.MarkedYAMLError) -> tuple[int, int]:
    """The line and column that need the fix, counted from 0."""
    mark = error.problem_mark
    # In these constructs the parser gives up far below the mistake, so point at where the construct starts.
    if any(sign in (error.context or "") for sign in ("alias", "anchor", "simple key", "scanning a quoted")):
        mark = error.context_mark or mark
    if mark is None:
        return 0, 0
    return mark.line, mark.column


def _common_mistake(text: str, line: int, column: int) -> tuple[str, str] | None:
    """The cause and the fix, if the text at this position shows one of the usual mistakes."""
    lines = text.split("\n", line + 1)
    content = _line_at(lines, line)
    found = content[column : column + 1]
    if content.startswith("```"):
        return "this is a Markdown code fence", "Remove the ``` lines."
    if "\xa0" in content or "\xa0" in _line_at(lines, line - 1):
        return "this line or the one before has a no-break space", "Type a plain space there."
    if found and found in "*@`%&":
        return "in YAML a value without quotes cannot start with *, @, &, % or `", QUOTE_IT
    if found == "\t" or re.match(r" *\t", content):
        return "YAML does not allow a tab here", "Use spaces."
    return None


def _line_at(lines: list[str], index: int) -> str:
    if 0 <= index < len(lines):
        return lines[index]
    return ""
