"""Serves a run's file so that no browser runs it, and answers the signed links that messages carry."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from console.web.scope import site_of
from wakeline.common.errors import BadInput, NotFound, WakelineError
from wakeline.model.files import IMAGE_TYPES, UNKNOWN_TYPE
from wakeline.operations import files, runs
from wakeline.operations.context import Context

LINK_PATH = "/files/{profile}/{run_id}/{ticket}/{name}"
_PIECE_BYTES = 256 * 1024
# A file of any other type is served as plain bytes, because HTML, SVG and scripts could act with the owner's login.
_HARMLESS_TYPES = (*IMAGE_TYPES, "audio/", "video/", "application/pdf", "text/plain", "text/csv")


def _pieces(source: BinaryIO, size: int) -> Iterator[bytes]:
    """The first `size` bytes. A log may have grown since its size was stored."""
    with source:
        while piece := source.read(min(_PIECE_BYTES, size - source.tell())):
            yield piece


def in_parts(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small pieces, because each part of a streamed response costs a switch of threads."""
    part = bytearray()
    for piece in pieces:
        part += piece
        if len(part) >= _PIECE_BYTES:
            yield bytes(part)
            part.clear()
    yield bytes(part)


def file_response(context: Context, run_id: str, name: str) -> Response:
    run = runs.get_run(context, run_id)
    file = files.find_file(run, name)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Length": str(file.size),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    media_type = file.type if file.type.startswith(_HARMLESS_TYPES) else UNKNOWN_TYPE
    return StreamingResponse(
        _pieces(files.open_file(context, run, file), file.size), media_type=media_type, headers=headers
    )


def follow_link(request: Request) -> Response:
    """The guards let anybody through to this route, so an error must not show more than the link did."""
    profile, run_id, ticket, name = request.path_params.values()
    try:
        context = site_of(request).context(profile)
        files.check_link(context, run_id, ticket, name)
        return file_response(context, run_id, name)
    except BadInput:  # there is no such profile
        return PlainTextResponse(
            "Error: this link leads to no file. Check that you have copied all of it.\n", 404
        )
    except NotFound as error:
        return PlainTextResponse(f"Error: {error}\n", 404)
    except WakelineError:
        return PlainTextResponse("Error: the file cannot be reached just now. Try again later.\n", 503)
