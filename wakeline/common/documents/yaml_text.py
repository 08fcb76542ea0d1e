"""YAML text, and its syntax errors in words that show none of the text."""

import re

import yaml

from wakeline.common.documents.limits import too_deep
from wakeline.common.documents.yaml_tree import QUOTE_IT, YamlTree
from wakeline.common.errors import BadInput

# libyaml is many times faster, and some builds of PyYAML lack it.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
# The parser that is written in Python quotes what it found.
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
    context = error.context or ""
    # For these the parser gives up far below the place that needs the fix.
    at_start = any(sign in context for sign in ("alias", "anchor", "simple key", "scanning a quoted"))
    mark = (error.context_mark if at_start else None) or error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    place = f"{where}, line {line + 1}, column {column + 1}"
    # libyaml can look far enough ahead to meet its own limit before ours.
    if "nesting depth" in (error.problem or ""):
        return too_deep(place)
    content = "".join(text.split("\n", line + 1)[line : line + 1])
    found = content[column : column + 1]
    if content.startswith("```"):
        return BadInput(f"{place}: this is a Markdown code fence", "Remove the ``` lines.")
    if "\xa0" in "".join(text.split("\n", line + 1)[max(line - 1, 0) : line + 1]):
        return BadInput(
            f"{place}: this line or the one before has a no-break space", "Type a plain space there."
        )
    if found and found in "*@`%&":
        return BadInput(
            f"{place}: in YAML a value without quotes cannot start with *, @, &, % or `", QUOTE_IT
        )
    if found == "\t" or re.match(r" *\t", content):
        return BadInput(f"{place}: YAML does not allow a tab here", "Use spaces.")
    problem = _FOUND.sub("", f"{error.problem} {context}".strip())
    fix = next((fix for sign, fix in _FIXES.items() if sign in problem), "")
    return BadInput(
        f"{place}: not valid YAML ({problem})",
        fix or "Check the indentation, colons, quotes and brackets at or just before that place.",
    )
