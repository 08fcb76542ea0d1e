"""Gives each MCP tool a unique name that every model API accepts."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

_MAX_LENGTH = 64
_DIGEST_LENGTH = 8


def tool_names(tools: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A name for each (server, tool).

    A name that is too long ends in a digest. If tools would share a name, they all get one, so that none
    receives the calls that were meant for another.
    """
    plain = {pair: re.sub(r"[^A-Za-z0-9_-]", "_", "mcp_{}_{}".format(*pair)) for pair in tools}
    uses = Counter(plain.values())
    names = {pair: name for pair, name in plain.items() if uses[name] == 1 and len(name) <= _MAX_LENGTH}
    taken = set(names.values())
    for pair in sorted(plain.keys() - names.keys()):
        digest = ascii(pair)
        while pair not in names:
            digest = sha256(digest.encode()).hexdigest()
            name = f"{plain[pair][: _MAX_LENGTH - _DIGEST_LENGTH - 1]}_{digest[:_DIGEST_LENGTH]}"
            if name not in taken:
                names[pair] = name
                taken.add(name)
    return names
