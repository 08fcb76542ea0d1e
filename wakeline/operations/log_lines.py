"""Puts the time and the stream in front of each line of a run's output."""

from collections.abc import Iterable, Iterator

from wakeline.operations.log_reader import Printed

# A piece of nothing but line ends grows fortyfold, so it is stamped in parts.
_PART = 16 * 1024


def stamped(pieces: Iterable[Printed]) -> Iterator[str]:
    """Lines such as `2027-03-01T02:00:07.114+01:00 stdout TEXT`. Output that has no times gets `-` for them."""
    unfinished = None  # the stream whose line has not ended
    for stream, text, at in pieces:
        stamp = f"{at.isoformat(timespec='milliseconds') if at else '-'} {stream} "
        for offset in range(0, len(text), _PART):
            part = text[offset : offset + _PART]
            if unfinished is None:
                yield stamp
            elif unfinished != stream:
                yield f"\n{stamp}"
            yield part[:-1].replace("\n", f"\n{stamp}") + part[-1]
            unfinished = None if part.endswith("\n") else stream
    if unfinished:
        yield "\n"
