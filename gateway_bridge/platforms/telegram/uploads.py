"""Sends a file to Telegram as a photo, an animation or audio where it can, and else as a document."""

from collections.abc import Callable, Mapping
from typing import Any

from gateway_bridge.platform import OutgoingFile, Refused

MAX_FILE_BYTES = 50 * 2**20
_MAX_PHOTO_BYTES = 10 * 2**20
# Each kind names both a method and its field, as in `sendPhoto` with `photo`.
_KINDS = {
    "image/png": "photo",
    "image/jpeg": "photo",
    "image/webp": "photo",
    "image/gif": "animation",
    "audio/mpeg": "audio",
    "audio/mp4": "audio",
    "audio/ogg": "voice",
}


def send_file(call: Callable[..., Any], destination: Mapping[str, object], file: OutgoingFile) -> Any:
    """Returns the message that Telegram has made. `call` is the sender's."""

    def send_as(kind: str, **fields: str) -> Any:
        with file.open() as source:
            upload = {kind: (file.name, source, file.type)}
            return call(f"send{kind.title()}", data={**destination, **fields}, files=upload)

    kind = _KINDS.get(file.type)
    if kind is None:
        return send_as("document")
    if kind != "photo" or file.size <= _MAX_PHOTO_BYTES:
        try:
            return send_as(kind)
        except Refused as error:
            # Telegram refuses a photo that is over 10,000 pixels in width plus height, or over 20 times as long as
            # wide. A chat may also forbid photos or voice messages. It has many wordings for these, all with 400.
            if not error.cause.startswith("Telegram says 400"):
                raise
    return send_as("document", disable_content_type_detection="true")
