"""The format of a run's log: a row of gzip members, here called blocks.

`zcat` prints a log as the plain output. The stream and the time of each piece are in the header of its block, where
they cost nothing per line. Each block stands alone, so a log can be read while it grows, and after its worker has died.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from wakeline.common.errors import WakelineError

Stream = Literal["stdout", "stderr"]
# The extra field of a gzip header holds 64 KiB.
MAX_PIECES = 4000
_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
_GZIP_WITH_EXTRA_FIELD = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff"
_FIELD_ID = b"WL"
# The start of RFC 1952, the size of the extra field, the id and size of our part of it, and the size of the block.
_HEADER = struct.Struct("<10sH2sHI")
_ENTRY = struct.Struct("<BQI")  # a piece's stream, time and size
_TRAILER = struct.Struct("<II")
_GZIP_BITS = 31
_LEVEL = 3  # higher levels would make a job that prints fast wait


class Piece(NamedTuple):
    stream: Stream
    at: int  # milliseconds since 1970, on the worker's clock
    data: bytes


class DamagedLog(WakelineError):
    def __init__(self) -> None:
        super().__init__("its file is damaged")


def block_of(pieces: Sequence[Piece]) -> bytes:
    data = b"".join(piece.data for piece in pieces)
    entries = b"".join(
        _ENTRY.pack(_STREAMS.index(stream), at, sum(len(piece.data) for piece in alike))
        for (stream, at), alike in groupby(pieces, lambda piece: (piece.stream, piece.at))
    )
    body = zlib.compress(data, _LEVEL, -zlib.MAX_WBITS) + _TRAILER.pack(zlib.crc32(data), len(data))
    size = _HEADER.size + len(entries) + len(body)
    return (
        _HEADER.pack(_GZIP_WITH_EXTRA_FIELD, len(entries) + 8, _FIELD_ID, len(entries) + 4, size)
        + entries
        + body
    )


def read_blocks(parts: Iterable[bytes]) -> Iterator[tuple[int, list[Piece]]]:
    """The size and the pieces of each block in these bytes. An unfinished block at the end is left for later."""
    waiting = bytearray()
    for part in parts:
        waiting += part
        while len(waiting) >= _HEADER.size:
            start, _, field_id, field_size, size = _HEADER.unpack_from(waiting)
            if (start, field_id) != (_GZIP_WITH_EXTRA_FIELD, _FIELD_ID):
                raise DamagedLog
            if len(waiting) < size:
                break
            block = bytes(waiting[:size])
            del waiting[:size]
            yield size, _pieces_in(block, field_size - 4)


def _pieces_in(block: bytes, entries_size: int) -> list[Piece]:
    pieces, offset = [], 0
    try:
        data = zlib.decompress(block, _GZIP_BITS)
        for stream, at, size in _ENTRY.iter_unpack(block[_HEADER.size : _HEADER.size + entries_size]):
            pieces.append(Piece(_STREAMS[stream], at, data[offset : offset + size]))
            offset += size
    except (zlib.error, struct.error, IndexError):
        raise DamagedLog from None
    return pieces
