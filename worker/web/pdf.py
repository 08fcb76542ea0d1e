"""Extracts the text of a PDF. This file is also the subprocess that does the parsing."""

import io
import resource
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import TYPE_CHECKING

from wakeline.common.errors import WakelineError
from worker.web.subprocess_call import call_in_subprocess, serve

if TYPE_CHECKING:
    from pypdf import PageObject

# After this long, or this much text, no further page is begun. A long PDF thus gives its start, and no timeout.
_MAX_SECONDS = 40
_MAX_CHARACTERS = 5 * 2**20
_MAX_MEMORY = 2**30
NO_TEXT = "[This page has no text. It may be a picture or a scan.]"


async def pdf_text(data: bytes, name: str) -> str:
    """The text, with a heading before each page."""
    return await call_in_subprocess(__file__, [b64encode(data).decode()], f"The PDF {name} could not be read")


def _text(encoded: str) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    stop_at = time.monotonic() + _MAX_SECONDS
    try:
        pages = list(PdfReader(io.BytesIO(b64decode(encoded))).pages)
    except FileNotDecryptedError:
        raise WakelineError("it needs a password.") from None
    except Exception as error:  # a damaged file makes pypdf raise errors of many kinds
        raise WakelineError(f"it is damaged, or is no PDF ({_described(error)}).") from None
    parts, size = [], 0
    for number, page in enumerate(pages, 1):
        text = _page_text(page)
        parts.append(f"[Page {number} of {len(pages)}]\n{text}")
        size += len(text)
        if number < len(pages) and (size > _MAX_CHARACTERS or time.monotonic() > stop_at):
            parts.append(f"[The pages from {number + 1} on are left out: the PDF is too long to read whole.]")
            break
    return "\n\n".join(parts)


def _page_text(page: "PageObject") -> str:
    try:
        return page.extract_text().strip() or NO_TEXT
    except Exception as error:  # the other pages may still be readable
        return f"[This page could not be read ({_described(error)}).]"


def _described(error: Exception) -> str:
    return str(error)[:200] or type(error).__name__


if __name__ == "__main__":
    # A small PDF can unpack to gigabytes. Setting the limit fails on macOS, and where a lower one holds already.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    serve(_text)
