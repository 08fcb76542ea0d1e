"""Encodes and decodes the one protobuf message of Feishu's WebSocket, which is too small to be worth a compiler."""

from collections.abc import Iterator
from dataclasses import dataclass, field

CONTROL, DATA = 0, 1
# The field numbers of a frame, and of one of its headers.
_SEQUENCE, _LOG, _SERVICE, _METHOD, _HEADER, _PAYLOAD = 1, 2, 3, 4, 5, 8
_KEY, _VALUE = 1, 2
# Protobuf's wire types, and the sizes of the two fixed ones.
_NUMBER, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}

Fields = dict[int, int | bytes]


@dataclass(frozen=True)
class Frame:
    headers: dict[str, str]
    payload: bytes = b""
    rest: Fields = field(default_factory=dict)  # the other fields, which an acknowledgement repeats

    @property
    def is_data(self) -> bool:
        return self.rest.get(_METHOD) == DATA

    @classmethod
    def ping(cls, service: int) -> "Frame":
        return cls({"type": "ping"}, rest={_SEQUENCE: 0, _LOG: 0, _SERVICE: service, _METHOD: CONTROL})

    @classmethod
    def decode(cls, data: bytes) -> "Frame":
        """Reads a frame. Raises ValueError if the bytes are malformed."""
        headers, payload, rest = {}, b"", {}
        for number, value in _fields(data):
            if number == _HEADER and isinstance(value, bytes):
                pair = {index: text.decode() for index, text in _fields(value) if isinstance(text, bytes)}
                headers[pair.get(_KEY, "")] = pair.get(_VALUE, "")
            elif number == _PAYLOAD and isinstance(value, bytes):
                payload = value
            else:
                rest[number] = value
        return cls(headers, payload, rest)

    def encode(self) -> bytes:
        fields = list(self.rest.items())
        if self.payload:
            fields.append((_PAYLOAD, self.payload))
        for key, value in self.headers.items():
            fields.append((_HEADER, _field(_KEY, key.encode()) + _field(_VALUE, value.encode())))
        return b"".join(_field(*each) for each in sorted(fields, key=lambda each: each[0]))


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _NUMBER) + _varint(value)
    return _varint(number << 3 | _BYTES) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    """The number and the value of each field in a protobuf message. Fields of a fixed size are skipped."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for index, byte in enumerate(data[at : at + 10]):
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                at += index + 1
                return value
        raise ValueError("a number has no end")

    while at < len(data):
        number, kind = divmod(varint(), 8)
        if kind == _NUMBER:
            yield number, varint()
            continue
        size = varint() if kind == _BYTES else _FIXED_SIZES.get(kind)
        if size is None or at + size > len(data):
            raise ValueError("a field is cut short or of no known type")
        at += size
        if kind == _BYTES:
            yield number, data[at - size : at]
