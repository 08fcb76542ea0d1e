"""Removes terminal codes and control characters from a command's output, so that it can be shown anywhere."""

import re

_TERMINAL_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and links
    r"|\x1b[ -/]*[0-~]"
)
_LINE_END = re.compile(r"\r+\n?|[\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff]")
_ERASES_LINE = re.compile(r"\x1b\[[02]?K")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without terminal codes and control characters, and with a plain newline ending each line."""
    text = _LINE_END.sub("\n", _TERMINAL_CODE.sub("", text))
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", text))


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def as_terminal_shows(text: str) -> str:
    """The text with each progress line as it was left: what follows a carriage return overwrites the line's start."""
    if "\r" not in text:
        return text
    return "\n".join(map(_overwritten, text.split("\n")))


def _overwritten(line: str) -> str:
    shown = ""
    for state in reversed(line.split("\r")):
        shown += without_terminal_codes(state)[len(shown) :]
        if _ERASES_LINE.search(state):
            break
    return shown
