"""Turns the bytes of a page into text.

Beautiful Soup and w3lib can do this, but they guess the charset of a page that names none, and misread short
ones such as "Price: £5". Watchers store this text, so a new reading of the same bytes needs a new version of
their baselines: see `worker/watchers/comparison.py`.
"""

import codecs
import re

from wakeline.common.charsets import IGNORED_CODECS, codec_for, python_codec

_CONTROL_BYTE = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_DECLARED_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OLD_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


def page_text(body: bytes, header_charset: str | None, *, cut: bool) -> str | None:
    """The text, or None if the body is binary. `cut` says that the body may end inside a character.

    The charset comes from the byte order mark, the HTTP header or the page's own declaration, in that order.
    Without any, it is UTF-8 if the bytes are valid as that, and Windows-1252 if not.
    """
    may_be_utf16 = "16" in (header_charset or "")  # its text is full of NUL bytes
    if not may_be_utf16 and not _marked_codec(body) and _CONTROL_BYTE.search(body[:1024]):
        return None
    codec = named_codec(body, header_charset)
    if codec == "euc_jp":
        return body.decode(codec, errors="wakeline.euc-jp")
    return _decoded(body, codec, cut)


def named_codec(body: bytes, header_charset: str | None) -> str | None:
    """The codec that the page or its header names, if either names one that is known."""
    codec = _marked_codec(body) or codec_for(header_charset or "")
    if codec:
        return codec
    codec = codec_for(_declared_charset(body))
    if codec and codec.startswith("utf-16"):
        return "utf-8"  # in UTF-16, the declaration itself could not have been found
    return codec


def old_page_text(body: bytes, header_charset: str | None, *, cut: bool) -> str:
    """The text as release 0.1.0 read it, which took the names of charsets for those of Python's codecs."""
    for charset in (_marked_codec(body), header_charset, _declared_charset(body)):
        codec = python_codec(charset or "")
        if codec and codec not in IGNORED_CODECS:
            return _decoded(body, _OLD_SUPERSETS.get(codec, codec), cut)
    return _decoded(body, None, cut)


def _marked_codec(body: bytes) -> str | None:
    return next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if body.startswith(mark)), None)


def _declared_charset(body: bytes) -> str:
    declaration = _DECLARED_CHARSET.search(body[:4096])
    if declaration:
        return declaration[1].decode()
    return ""


def _decoded(body: bytes, codec: str | None, cut: bool) -> str:
    if codec:
        return body.decode(codec, errors="replace")
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body, final=not cut)
    except UnicodeDecodeError:
        return body.decode("cp1252", errors="replace")


def _read_euc_jp_extension(error: UnicodeError) -> tuple[str, int]:
    """Reads a character such as ① or ㈱, which Python's EUC-JP lacks. cp932 has it at the same place of its table."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    if len(pair) < 2 or min(pair) < 0xA1 or max(pair) > 0xFE:
        return "\ufffd", error.end
    lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
    lead += 0x81 if lead < 0x1F else 0xC1
    trail += 0x40 if trail < 0x3F else 0x41
    return bytes([lead, trail]).decode("cp932", errors="replace")[0], error.start + 2


codecs.register_error("wakeline.euc-jp", _read_euc_jp_extension)
