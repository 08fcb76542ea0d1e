"""Sends a mail with files over SMTP, without holding a file in memory.

Python's `email` and `smtplib` take only whole messages. So the mail is built with a short placeholder for each file,
and the file's Base64 is written to the server in the placeholder's stead.
"""

import base64
import re
import secrets
import smtplib
from collections.abc import Iterator
from email.message import EmailMessage
from typing import BinaryIO

from gateway_bridge.platform import OutgoingFile
from wakeline.model.files import UNKNOWN_TYPE

# This many bytes make one line of Base64, which is 78 characters with its line end.
_LINE_BYTES, _LINE_LENGTH = 57, 78
_PIECE_BYTES = 1024 * _LINE_BYTES


def _base64_lines(data: bytes) -> bytes:
    return base64.encodebytes(data).replace(b"\n", b"\r\n")


class StreamedMail:
    def __init__(self, mail: EmailMessage) -> None:
        self._mail = mail
        self._sources: dict[bytes, BinaryIO] = {}  # by their placeholders, as those stand in the mail
        self._files_length = 0

    def attach(self, file: OutgoingFile, source: BinaryIO) -> None:
        """The caller keeps `source` open until the mail is sent."""
        media_type = file.type
        if media_type.startswith(("message/", "multipart/")):  # MIME allows no Base64 for these
            media_type = UNKNOWN_TYPE
        main_type, _, subtype = media_type.partition("/")
        placeholder = secrets.token_bytes(30)
        self._mail.add_attachment(
            placeholder,
            main_type,
            subtype,
            disposition="inline" if file.is_image else "attachment",
            # After "=?" the library would decode the name, and what it decodes can hold a line break.
            filename=file.name.replace("=?", "=_"),
        )
        self._sources[_base64_lines(placeholder)] = source
        self._files_length += (file.size // _LINE_BYTES + 1) * _LINE_LENGTH

    def send(self, smtp: smtplib.SMTP, sender: str, recipient: str) -> None:
        """Does what `smtp.sendmail` does, and raises smtplib's errors."""
        outline = self._mail.as_bytes()
        smtp.ehlo_or_helo_if_needed()
        options = []
        if smtp.has_extn("size"):  # so that a mail which is too large is refused before it is sent
            options.append(f"size={len(outline) + self._files_length}")
        _expect(smtp.mail(sender, options), 250)
        _expect(smtp.rcpt(recipient), 250, 251)
        _expect(smtp.docmd("DATA"), 354)
        for piece in self._pieces(outline):
            smtp.send(piece)
        _expect(smtp.getreply(), 250)

    def _pieces(self, outline: bytes) -> Iterator[bytes]:
        # A line with only a dot ends the mail, so SMTP doubles each dot that starts a line. Base64 has no dots.
        rest = re.sub(rb"(?m)^\.", b"..", outline)
        for placeholder, source in self._sources.items():
            before, _, rest = rest.partition(placeholder)
            yield before
            while data := source.read(_PIECE_BYTES):
                yield _base64_lines(data)
        yield rest.removesuffix(b"\r\n") + b"\r\n.\r\n"


def _expect(reply: tuple[int, bytes], *codes: int) -> None:
    code, words = reply
    if code not in codes:
        raise smtplib.SMTPResponseException(code, words)
