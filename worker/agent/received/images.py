"""Makes a photo fit for a model: upright, small enough, and a JPEG or a PNG. This file is also its subprocess."""

import io
import resource
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field

from wakeline.common.errors import WakelineError
from wakeline.model.files import RunFile
from worker.web.subprocess_call import call_in_subprocess, serve

# Anthropic refuses a longer side in a request with many images. Ten images of this size fit Hermes's 10 MB.
_MAX_SIDE = 2000
_MAX_BYTES = 700_000
_MAX_MEMORY = 2**30
# Pillow reads many more, some with other programs. These are the ones that cameras and screens make.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


@dataclass(frozen=True)
class Picture:
    url: str = field(repr=False)  # a data URL, which holds the image itself


def is_image(file: RunFile) -> bool:
    return file.type.startswith("image/") and file.type != "image/svg+xml"  # that one is read as text


async def picture_of(data: bytes) -> Picture:
    return Picture(
        await call_in_subprocess(__file__, [b64encode(data).decode()], "it does not open as an image")
    )


def _data_url(encoded: str) -> str:
    try:
        kind, data = _fitted(b64decode(encoded))
    except Exception:  # a damaged file makes Pillow raise errors of many kinds
        raise WakelineError(
            "it is damaged, huge, or in a format such as HEIC", "Send it as a JPEG or a PNG."
        ) from None
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def _fitted(data: bytes) -> tuple[str, bytes]:
    from PIL import Image, ImageOps

    original = Image.open(io.BytesIO(data), formats=_FORMATS)
    is_small = len(data) <= _MAX_BYTES and max(original.size) <= _MAX_SIDE
    # Exif data may turn the image, and may tell where it was taken.
    if is_small and original.format in ("JPEG", "PNG") and not original.getexif():
        original.load()
        return original.format.lower(), data
    original.thumbnail((_MAX_SIDE, _MAX_SIDE))
    upright = ImageOps.exif_transpose(original).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    while True:
        result = io.BytesIO()
        image.save(result, "JPEG", quality=85)
        if result.tell() <= _MAX_BYTES:
            return "jpeg", result.getvalue()
        image = ImageOps.scale(image, 0.8)


if __name__ == "__main__":
    # A small image can unpack to gigabytes. Setting the limit fails on macOS, and where a lower one holds already.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    serve(_data_url)
