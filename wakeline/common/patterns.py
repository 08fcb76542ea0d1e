"""Compiles users' regular expressions with RE2.

Unlike `re`, RE2 takes time in proportion to the text whatever the pattern, and lets other threads run meanwhile.
"""

from functools import lru_cache

from wakeline.common.errors import BadInput, quoted


class Pattern:
    def __init__(self, text: str) -> None:
        import re2  # type: ignore[import-untyped]

        options = re2.Options()
        options.log_errors = False
        options.never_capture = True
        try:
            self._compiled = re2.compile(text.encode(), options)
        except re2.error as error:
            why = str(error)
            if isinstance(error.args[0], bytes):
                why = error.args[0].decode(errors="replace")
            fix = (
                "Patterns are RE2's, with no lookaround or backreference. Put \\ before a plain ( [ * + or ?."
            )
            raise BadInput(f"{quoted(text)} is not a pattern: {why[:100]}", fix) from None

    def finds(self, line: str) -> bool:
        return self._compiled.search(line.encode(errors="replace")) is not None

    def removed_from(self, line: str) -> str:
        rest: bytes = self._compiled.sub(b"", line.encode(errors="replace"))
        return rest.decode(errors="replace")


@lru_cache(maxsize=1024)
def pattern(text: str) -> Pattern:
    return Pattern(text)
