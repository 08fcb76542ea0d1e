"""Finds the Python codec that reads a named charset as browsers do."""

import codecs

# Servers often say `ascii` of a page that is not. The others are codecs of Python's that no page is written in.
IGNORED_CODECS = ("ascii", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")


def codec_for(charset: str) -> str | None:
    """The codec's name, or None if pages are not written in a charset of this name."""
    import webencodings

    python_name = python_codec(charset)
    if python_name in IGNORED_CODECS:
        return None
    encoding = webencodings.lookup(charset)
    if encoding is None and python_name:  # such as `euckr`, which Python knows as `euc_kr`
        encoding = webencodings.lookup(python_name.replace("_", "-"))
    # Browsers do not know a few charsets that Python does, such as cp850, and refuse to show some others.
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return python_name
    if encoding.name == "gbk":
        return "gb18030"  # the standard gives both the same decoder, but the library does not
    return str(encoding.codec_info.name)


def python_codec(charset: str) -> str | None:
    """Python's own name for the charset, or None if it has no such codec for text."""
    try:
        b"text".decode(charset, errors="replace")
    except (LookupError, ValueError):
        return None
    return codecs.lookup(charset).name
