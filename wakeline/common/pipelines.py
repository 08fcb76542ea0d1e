"""Finds pipelines in a shell command, and turns on `pipefail` so that a failing stage fails the whole pipeline."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from wakeline.common.errors import BadInput, quoted

# `sh` is left out because it is often dash, whose older releases lack the option. fish gives `-o` another meaning.
_SHELLS_WITH_PIPEFAIL = ("bash", "zsh", "ksh", "ksh93", "mksh", "ash")
# Escapes, quotes, comments, `||` and `>|` are matched first, so that only a real pipe reaches the last group.
_TOKEN = re.compile(
    r"""
    \\.
    | '[^']*'
    | "(?:\\.|[^"\\])*"
    | (?<!\S)\#[^\n]*
    | \|\|
    | >\|
    | (?P<pipe>\|)
    """,
    re.VERBOSE | re.DOTALL,
)


def has_pipe(command: str) -> bool:
    return any(token["pipe"] for token in _TOKEN.finditer(command))


def with_pipefail(program: Sequence[str]) -> tuple[str, ...]:
    """Adds `-o pipefail` to the words that start a shell, such as `/usr/bin/env bash -e`.

    Raises BadInput unless the words start a shell that has this option.
    """
    names = [PurePath(word).name for word in program]
    position = 0
    if names[:1] == ["env"]:
        position = 2 if names[1:2] == ["-S"] else 1
    if position >= len(names) or names[position] not in _SHELLS_WITH_PIPEFAIL:
        raise BadInput(
            f"this job runs in {quoted(' '.join(program))}, which cannot be given that option",
            "Run it in bash (see `shell`, `interpreter` or the script's #! line), or remove `pipefail`.",
            field="pipefail",
        )
    return (*program[: position + 1], "-o", "pipefail", *program[position + 1 :])
