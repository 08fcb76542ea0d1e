"""Uploads a file to Feishu, and gives the type and the content of the message that shows it."""

from contextlib import suppress

from gateway_bridge.platform import OutgoingFile
from gateway_bridge.platform_kit.robot_answers import Declined, before_sending
from gateway_bridge.platforms.feishu.app import FeishuApp

MAX_FILE_BYTES = 30 * 2**20
MAX_IMAGE_BYTES = 10 * 2**20


def upload_image(app: FeishuApp, file: OutgoingFile) -> tuple[str, dict[str, str]]:
    with file.open() as source, before_sending():
        image = {"image": (file.name, source, file.type)}
        answer = app.call("POST", "/im/v1/images", data={"image_type": "message"}, files=image)
    return "image", {"image_key": answer["data"]["image_key"]}


def upload(app: FeishuApp, file: OutgoingFile) -> tuple[str, dict[str, str]]:
    """As an image or as audio where Feishu takes it so, and else as a document."""
    with suppress(Declined):  # such as for a side of over 12,000 pixels, or over 2,000 in a GIF
        if file.is_image and file.size <= MAX_IMAGE_BYTES:
            return upload_image(app, file)
        if _is_opus(file):
            return "audio", _upload_file(app, file, "opus")
    return "file", _upload_file(app, file, "stream")


def _is_opus(file: OutgoingFile) -> bool:
    """Feishu plays only Opus. An Ogg file names its codec in its first page."""
    if file.type != "audio/ogg":
        return False
    with file.open() as source:
        return b"OpusHead" in source.read(64)


def _upload_file(app: FeishuApp, file: OutgoingFile, file_type: str) -> dict[str, str]:
    with file.open() as source, before_sending():
        answer = app.call(
            "POST",
            "/im/v1/files",
            data={"file_type": file_type, "file_name": file.name},
            files={"file": (file.name, source, "application/octet-stream")},
        )
    return {"file_key": answer["data"]["file_key"]}
