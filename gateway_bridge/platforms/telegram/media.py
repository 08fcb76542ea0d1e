"""Reads what a Telegram message, or a block of a rich one, has beside text: a file, a sticker, a place and so on."""

from collections.abc import Mapping
from typing import Any

from wakeline.model.message_extras import ChatFile

Fields = Mapping[str, Any]

# The fields that hold a file, each with the name for one that has none. The first that a message has counts, since
# an animation is also given as a document.
_FILE_NAMES = {
    "photo": "photo.jpg",
    "animation": "animation.mp4",
    "video": "video.mp4",
    "video_note": "video note.mp4",
    "voice": "voice.ogg",
    "voice_note": "voice.ogg",
    "audio": "audio.mp3",
    "document": "file",
}
_SPOKEN = ("voice", "voice_note", "video_note")


def files_in(fields: Fields) -> list[ChatFile]:
    if fields.get("live_photo", {}).get("photo"):
        fields = fields["live_photo"]
    for kind, usual_name in _FILE_NAMES.items():
        details = fields.get(kind)
        if not details:
            continue
        if kind == "photo":  # it comes in several sizes
            details = max(details, key=lambda size: size["width"] * size["height"])
        file = ChatFile(
            name=details.get("file_name") or usual_name,
            source=details["file_id"],
            type=details.get("mime_type", ""),
            size=details.get("file_size"),
            is_voice=kind in _SPOKEN,
        )
        return [file]
    return []


def described(fields: Fields) -> str:
    """What the message has that is no file, in brackets. Empty if it has no such thing."""
    match fields:
        case {"sticker": sticker}:
            words = ["sticker:", sticker.get("emoji", "")]
        case {"location": {"latitude": latitude, "longitude": longitude}}:
            venue = fields.get("venue", {})
            words = [f"location: {latitude}, {longitude}", venue.get("title"), venue.get("address")]
        case {"contact": contact}:
            words = ["contact:", *map(contact.get, ("first_name", "last_name", "phone_number"))]
        case {"poll": poll}:
            words = ["poll:", poll["question"], " / ".join(option["text"] for option in poll["options"])]
        case {"checklist": checklist}:
            words = [
                f"checklist: {checklist['title']}:",
                " / ".join(task["text"] for task in checklist["tasks"]),
            ]
        case {"dice": dice}:
            words = ["dice:", dice["emoji"], str(dice["value"])]
        case _:
            return ""
    return f"[{' '.join(filter(None, words)).removesuffix(':')}]"
