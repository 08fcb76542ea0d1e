"""Finds the lines `MEDIA:PATH`, by which a job that was written for Hermes Agent attaches a file."""

import re

_QUOTES = "\"'`"
_LINE = re.compile(r"^[ \t]*[*`\"']{0,3}MEDIA:([^\n]+)\n?", re.MULTILINE)
# Hermes reads these as hints on how to send a file. Here, the file's type decides that.
_HINT = re.compile(r"^[ \t]*\[\[(audio_as_voice|as_document)\]\][ \t\r]*$\n?", re.MULTILINE)


def media_paths(text: str) -> list[str]:
    """The paths in the text's `MEDIA:` lines, each once, without the quotes or emphasis around them."""
    paths = (line.strip(f" \t\r*{_QUOTES}") for line in _LINE.findall(text))
    return [path for path in dict.fromkeys(paths) if path]


def without_media_lines(text: str) -> str:
    return _HINT.sub("", _LINE.sub("", text))
