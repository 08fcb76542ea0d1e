"""Reads the headers and the text of one mail. Call this only in a subprocess."""

from contextlib import suppress
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from typing import Any

from worker.web.charsets import page_text
from worker.web.readable import markdown_of

# Python's parser raises these for some malformed mails. One such mail must not stop all that come after it.
_MALFORMED = (MessageError, ValueError, IndexError, AttributeError, TypeError, LookupError, RecursionError)


def read_headers(data: bytes) -> dict[str, Any]:
    message = message_from_bytes(data, policy=policy.default)
    date = _header(message, "Date")
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(date).isoformat()
    return {
        "id": _header(message, "Message-ID"),
        "from": _header(message, "From"),
        "to": _header(message, "To"),
        "subject": _header(message, "Subject"),
        "date": date,
    }


def read_content(data: bytes, *, cut: bool) -> dict[str, Any]:
    """The text, and the names of the attached files. `cut` says that `data` is only the start of the mail."""
    try:
        message = message_from_bytes(data, policy=policy.default)
        files = [_as_text(part.get_filename() or "") for part in message.walk() if part.get_filename()]
        return {"text": _text(message), "files": files, "cut": cut}
    except _MALFORMED:
        return {"text": data.decode(errors="replace"), "files": [], "cut": cut}


def _text(message: EmailMessage) -> str:
    body = message.get_body(("plain", "html"))
    if body is None:
        return ""
    content = body.get_payload(decode=True)
    if not isinstance(content, bytes):
        return ""
    text = page_text(content, body.get_content_charset(), cut=False) or ""
    if body.get_content_subtype() == "html":
        return markdown_of(text, "")  # which keeps the links
    return text.replace("\r\n", "\n").strip()


def _header(message: EmailMessage, name: str) -> str:
    try:
        return _as_text(str(message.get(name, "")))
    except _MALFORMED:
        return _as_text(next(value for key, value in message.raw_items() if key.lower() == name.lower()))


def _as_text(value: str) -> str:
    """The parser keeps the bytes of a header that is written in UTF-8 as escapes."""
    return " ".join(value.encode(errors="surrogateescape").decode(errors="replace").split())
