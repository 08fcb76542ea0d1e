"""Photos and voice notes, and stand-ins for the models that see and hear them."""

import io
import os
import re
from base64 import b64decode

from PIL import Image, ImageColor

from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.support.model import Fail

KEY = "transcription-key-5Yq8"
_COLOURS = ("red", "green", "blue", "white")
_ENDINGS = (".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".oga", ".ogg", ".wav", ".webm")


def photo_of(colour, size=(64, 48), format="JPEG", **options):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, format, **options)
    return file.getvalue()


def voice_of(words):
    """The stand-in hears what follows the Ogg signature."""
    return b"OggS\0\2" + words.encode()


def images_in(request):
    """The images of a request in OpenAI's chat protocol."""
    return [b64decode(data) for data in re.findall(r'"data:image/(?:jpeg|png);base64,([^"]+)"', request.text)]


def _colour(data):
    pixel = Image.open(io.BytesIO(data)).convert("RGB").getpixel((0, 0))
    return min(
        _COLOURS,
        key=lambda name: sum(abs(a - b) for a, b in zip(pixel, ImageColor.getrgb(name), strict=True)),
    )


def perceiving(request):
    """A step of the scripted model. It names the colour of each image, and each `code-…` word that it was last sent."""
    images = images_in(request)
    if any(len(image) > 5 * 2**20 for image in images):
        return Fail(400, "image exceeds 5 MB maximum")
    codes = re.findall(r"code-\w+", str(request.said("user")[-1]))
    return f"I perceive {' '.join([*map(_colour, images), *codes]) or 'nothing'}."


def _error(status, message):
    return Reply({"error": {"message": message, "type": "invalid_request_error"}}, status)


class Transcriber(StandIn):
    """OpenAI's route for transcriptions. `failures` are the statuses of its next answers."""

    def __init__(self):
        super().__init__(clock=None)
        self.failures = []

    def settings(self, path="/v1", key=KEY):
        return f"agent: {{transcription: {{base_url: '{self.url}{path}', api_key: {key}}}}}\n"

    def is_send(self, request):
        return False

    def answer(self, request):
        if (request.method, request.path) != ("POST", "/v1/audio/transcriptions"):
            return _error(404, "Invalid URL")
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return _error(401, f"Incorrect API key provided: {request.headers['Authorization']}")
        if self.failures:
            return _error(self.failures.pop(0), "The server is overloaded")
        if len(request.raw) > 25 * 2**20:
            return _error(413, "Maximum content size limit exceeded")
        form = request.form
        if not {"file", "model"} <= form.keys():
            return _error(400, "file and model are required")
        name, data = form["file"]
        if os.path.splitext(name)[1] not in _ENDINGS or not data.startswith((b"OggS", b"RIFF")):
            return _error(400, "Invalid file format")
        return Reply({"text": data[6:].decode() if data.startswith(b"OggS") else ""})
