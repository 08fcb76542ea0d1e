"""Uploads a file to the homeserver, and makes the event that shows it as an image, as audio or as a file."""

from collections.abc import Callable
from typing import Any

from gateway_bridge.platform import OutgoingFile, Refused, TryLater
from wakeline.model.files import shown_size

_Call = Callable[..., dict[str, Any]]


def upload(call: _Call, file: OutgoingFile) -> dict[str, Any]:
    """Returns the event's content, but for its `body`. `call` is the sender's."""
    limit = _upload_limit(call)
    if limit and file.size > limit:
        raise Refused(f"the homeserver takes at most {shown_size(limit)}", "Raise its `max_upload_size`.")
    with file.open() as source:
        stored = call(
            "POST", "upload", api="media", kind=file.type, params={"filename": file.name}, content=source
        )
    media_type, _, _ = file.type.partition(";")
    info = {"mimetype": media_type, "size": file.size}
    return {"msgtype": _message_type(file), "filename": file.name, "url": stored["content_uri"], "info": info}


def _upload_limit(call: _Call) -> int | None:
    """We ask first, because a homeserver may hang up on a file that is too large, which would look like an outage."""
    try:
        return call("GET", "media", "config", version="v1").get("m.upload.size")
    except (Refused, TryLater):  # a server from before Matrix 1.11 does not have this route
        return None


def _message_type(file: OutgoingFile) -> str:
    if file.is_image:
        return "m.image"
    if file.type.startswith("audio/"):
        return "m.audio"
    return "m.file"
