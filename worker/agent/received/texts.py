"""Gets the text of a document that a person has sent."""

import re
from typing import BinaryIO

from wakeline.common.errors import WakelineError
from wakeline.model.files import RunFile, shown_size
from worker.agent.received.word import word_text
from worker.web.charsets import page_text
from worker.web.documents import document_text
from worker.web.pdf import NO_TEXT

# A document is in memory while it is parsed.
_MAX_BYTES = 20 * 2**20
_HEAD_BYTES = 1024
_EMPTY_PAGE = re.compile(rf"\[Page \d+ of \d+\]\n{re.escape(NO_TEXT)}")


class NoText(WakelineError):
    """The file is sound, but gives no text. The agent's tools may still have a use for it."""


async def text_of(file: RunFile, source: BinaryIO) -> str:
    """Raises NoText, or WakelineError if the file is damaged or locked."""
    head = source.read(_HEAD_BYTES)
    is_word = file.name.lower().endswith(".docx")
    is_pdf = file.type == "application/pdf" or head.startswith(b"%PDF-")
    if file.type.startswith("video/"):
        raise NoText("I cannot watch a video")
    if not (is_word or is_pdf) and page_text(head, None, cut=True) is None:
        raise NoText("it is no PDF, Word document or text file")
    if file.size > _MAX_BYTES:
        raise NoText(f"I read the text of no file of more than {shown_size(_MAX_BYTES)}")
    source.seek(0)
    if is_word:
        text = await word_text(source.read())
    else:
        try:
            text = await document_text(source.read(), file.type, file.name)
        except WakelineError as error:  # the caller names the file
            raise WakelineError(
                error.cause.removeprefix(f"The PDF {file.name} could not be read: "), error.fix
            ) from None
    if not _EMPTY_PAGE.sub("", text).strip():
        raise NoText("it has no text", "If it is a scan, send its pages as photos.")
    return text
