"""Turns the bytes of a page into text.

Beautiful Soup and w3lib can do this, but they guess the charset of a page that names none, and misread short
ones such as "Price: £5". Watchers store this text, so any other reading of the same bytes would fire them.
"""

import codecs
import re

_CONTROL_BYTE = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_DECLARED_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
# Pages that name these charsets use their supersets, which is how browsers read them.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
# Servers often say `ascii` of a page that is not. The others are codecs of Python's that no page is written in.
_IGNORED = ("ascii", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")


def page_text(body: bytes, header_charset: str | None, *, cut: bool) -> str | None:
    """The text, or None if the body is binary. `cut` says that the body may end inside a character.

    The charset comes from the byte order mark, the HTTP header or the page's own declaration, in that order.
    Without any, it is UTF-8 if the bytes are valid as that, and Windows-1252 if not.
    """
    if body.startswith(codecs.BOM_UTF8):
        return body.decode("utf-8-sig", errors="replace")
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", errors="replace")
    may_be_utf16 = "16" in (header_charset or "")  # its text is full of NUL bytes
    if not may_be_utf16 and _CONTROL_BYTE.search(body[:1024]):
        return None
    for charset in _named_charsets(body, header_charset):
        try:
            codec = codecs.lookup(charset).name
            if codec not in _IGNORED:
                return body.decode(_SUPERSETS.get(codec, codec), errors="replace")
        except (LookupError, ValueError):
            continue
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body, final=not cut)
    except UnicodeDecodeError:
        return body.decode("cp1252", errors="replace")


def _named_charsets(body: bytes, header_charset: str | None) -> list[str]:
    charsets = []
    if header_charset:
        charsets.append(header_charset)
    declaration = _DECLARED_CHARSET.search(body[:4096])
    if declaration:
        charsets.append(declaration[1].decode())
    return charsets
