"""Separates the reports of loop.sh, such as an exit code, from the command's output in the same stream."""

import secrets


def new_report_prefix() -> bytes:
    """A random prefix for one command's reports.

    It starts with a control character, so that ordinary text is never held back as its possible start.
    """
    return b"\x1e" + secrets.token_hex(12).encode()


class ReportFilter:
    """A report is the prefix and the rest of its line. It can come anywhere in the stream, and in pieces."""

    def __init__(self, prefix: bytes) -> None:
        self._prefix = prefix
        self._held = b""
        self.reports: dict[str, list[str]] = {}  # each report's first word -> its other words

    def feed(self, data: bytes) -> bytes:
        """Takes the next bytes of the stream, and returns those that are certain to be the command's output."""
        output = b""
        rest = self._held + data
        while True:
            before, _, after = rest.partition(self._prefix)
            report, newline, remainder = after.partition(b"\n")
            if not newline:
                break
            name, *words = report.decode(errors="replace").split() or [""]
            self.reports[name] = words
            output += before
            rest = remainder
        start = self._start_of_unfinished_report(rest)
        self._held = rest[start:]
        return output + rest[:start]

    def _start_of_unfinished_report(self, data: bytes) -> int:
        """Where a report, or what may become its prefix, starts. The length of the data if there is none."""
        start = data.find(self._prefix)
        if start >= 0:
            return start
        start = data.rfind(self._prefix[:1], -len(self._prefix))
        if start >= 0 and self._prefix.startswith(data[start:]):
            return start
        return len(data)

    def flush(self) -> bytes:
        """Returns the output that was held back. Call it once the stream has ended."""
        held, self._held = self._held, b""
        if held.startswith(self._prefix):
            return b""
        return held
