"""Small images and sounds, and how the stand-ins tell what a file really is."""

import struct
import zlib

_PNG_START = b"\x89PNG\r\n\x1a\n"
# These have only the first bytes of their formats.
GIF = b"GIF89a" + bytes(40)
MP3 = b"ID3\x04" + bytes(40)
OPUS = b"OggS" + bytes(24) + b"OpusHead" + bytes(40)
VORBIS = b"OggS" + bytes(24) + b"\x01vorbis" + bytes(40)
AMR = b"#!AMR\n" + bytes(40)


def png(width=40, height=30, size=0):
    """A black image. With `size`, it is padded to that many bytes."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return (_PNG_START + header + pixels + chunk(b"IEND", b"")).ljust(size, b"\0")


def png_sides(data):
    """The width and the height, or None if it is no PNG."""
    if not data.startswith(_PNG_START):
        return None
    return struct.unpack(">II", data[16:24])
