"""Separates the loop's reports from a command's output, which share a stream."""

import secrets


def new_report_prefix() -> bytes:
    """It starts with a control character so that ordinary text is never held back as its possible start."""
    return b"\x1e" + secrets.token_hex(12).encode()


class ReportFilter:
    """A report is the mark and the rest of its line. It can come anywhere, and in pieces."""

    def __init__(self, mark: bytes) -> None:
        self._mark = mark
        self._held = b""
        self.reports: dict[str, list[str]] = {}  # the other words, by the first

    def feed(self, data: bytes) -> bytes:
        """The output that is now certain."""
        output, rest = b"", self._held + data
        while True:
            before, mark, after = rest.partition(self._mark)
            report, newline, remainder = after.partition(b"\n")
            if not newline:
                break
            name, *words = report.decode(errors="replace").split() or [""]
            self.reports[name] = words
            output, rest = output + before, remainder
        certain = len(before) if mark else rest.rfind(self._mark[:1], -len(self._mark))
        if not mark and (certain < 0 or not self._mark.startswith(rest[certain:])):
            certain = len(rest)
        self._held = rest[certain:]
        return output + rest[:certain]

    def flush(self) -> bytes:
        """What was held back, once the stream has ended."""
        held, self._held = self._held, b""
        return b"" if held.startswith(self._mark) else held
