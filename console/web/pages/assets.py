"""Serves the styles, scripts and icon. Each URL holds its file's digest, so a browser may cache it forever."""

from functools import cache
from importlib.resources import files

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from console.web.pages.job_fields import kind_styles
from wakeline.model.messages import digest

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def _files() -> dict[str, bytes]:
    on_disk = {file.name: file.read_bytes() for file in files(__package__).joinpath("static").iterdir()}
    return {**on_disk, "kinds.css": kind_styles().encode()}


@cache
def asset_url(name: str) -> str:
    return f"/static/{name}?v={digest(_files()[name])[:8]}"


async def asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _files():
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    _, _, extension = name.rpartition(".")
    return Response(_files()[name], headers=headers, media_type=_TYPES.get(extension))
