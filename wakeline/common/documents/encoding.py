"""Turns a file's bytes into text. It reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark.

`json.detect_encoding` does nearly the same, but fails on a file that has no mark and starts with, say, a Chinese key.
"""

import codecs

from wakeline.common.documents.limits import MAX_BYTES, too_large
from wakeline.common.errors import BadInput

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
_SAMPLE_BYTES = 4096
_FIX = "Save the file as UTF-8."


def decode(data: bytes, where: str) -> str:
    """The text in UTF-8, UTF-16 or UTF-32 bytes, with no byte order mark and with \\n ending each line."""
    if len(data) > MAX_BYTES:
        raise too_large(where)
    encoding = _encoding(data)
    try:
        text = plain_lines(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = plain_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        name = encoding.removesuffix("-le").removesuffix("-be").upper()
        raise BadInput(f"{where}, line {line}: the text is not valid {name}", _FIX) from None
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise BadInput(f"{where}, line {line}: there is a NUL byte, so this is not plain text", _FIX)
    return text


def plain_lines(text: str) -> str:
    """The text without a byte order mark, and with a plain newline ending each line."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for encoding, mark in _MARKS.items():
        if data.startswith(mark):
            return encoding
    sample = data[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        return "utf-8"
    # With no mark, choose the encoding that gives line ends and ASCII, since the syntax of any file is made of those.
    scores = {}
    for encoding in _MARKS:
        text = sample.decode(encoding, "replace")
        share = sum(character.isascii() for character in text) / len(text)
        # The sample may end in the middle of a character.
        clean = "\0" not in text and "\ufffd" not in text[:-1]
        if clean and (text[0].isascii() or share >= 0.25):
            scores[encoding] = ("\n" in text or "\r" in text, text[0].isascii(), share)
    return max(scores, key=scores.__getitem__, default="utf-8")
