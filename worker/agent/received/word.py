"""Extracts the text of a Word document. This file is also the subprocess that does the parsing."""

import io
import resource
from base64 import b64decode, b64encode
from contextlib import suppress

from wakeline.common.errors import WakelineError
from worker.web.subprocess_call import call_in_subprocess, serve

_MAX_MEMORY = 2**30


async def word_text(data: bytes) -> str:
    return await call_in_subprocess(
        __file__, [b64encode(data).decode()], "it does not open as a Word document"
    )


def _text(encoded: str) -> str:
    import mammoth

    try:
        return str(mammoth.extract_raw_text(io.BytesIO(b64decode(encoded))).value)
    except Exception:  # a damaged file raises errors of many kinds
        raise WakelineError("it is damaged, or needs a password.") from None


if __name__ == "__main__":
    with suppress(ValueError):  # as for an image
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    serve(_text)
