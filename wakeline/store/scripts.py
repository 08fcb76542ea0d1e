"""Puts a script together from its file in lua/, the shared parts that it names, and the keys."""

import re
from functools import cache
from importlib.resources import files

from wakeline.model.files import MIN_FILED_BYTES
from wakeline.store.keys import lua_keys

# The run of a killed worker must be marked `lost` within 15 s. That time covers one lease and the beat's next tick.
LEASE_SECONDS = 10
# The upper bounds of the histograms' buckets, in milliseconds. Counts are stored under them, so never remove one.
BUCKETS = (5, 10, 25, 50, 100, 250, 500, *(1000 * s for s in (1, 2, 5, 10, 30, 60, 300, 900, 3600, 21600)))
# The dashboard's timeline counts runs by the quarter of an hour.
QUARTER_MS = 900_000
_USES = re.compile(r"^-- uses: (.+)$", re.MULTILINE)
_LOADS = re.compile(r"^-- loads: (\w+) from (\w+)$", re.MULTILINE)
_CALLS = re.compile(r"^-- calls: (.+)$", re.MULTILINE)


def _read(name: str) -> str:
    return files("wakeline.store").joinpath("lua", f"{name}.lua").read_text(encoding="utf-8")


def _add_with_parts(name: str, sources: dict[str, str]) -> None:
    """Adds a file to `sources`, after the shared files that it uses and that are not there yet."""
    text = _read(name)
    for line in _USES.findall(text):
        for part in line.split(", "):
            if f"shared/{part}" not in sources:
                _add_with_parts(f"shared/{part}", sources)
    for line in _CALLS.findall(text):
        for script in line.split(", "):
            _add_with_parts(script, sources)
            sources[script] = f"local function {script}()\n{sources[script]}\nend"
    sources[name] = text


def _loader(function: str, part: str, sources: dict[str, str]) -> str:
    """Lua that defines `load_FUNCTION()`, with the shared files that only this function needs inside it."""
    with_part = dict(sources)
    _add_with_parts(f"shared/{part}", with_part)
    own = [text for name, text in with_part.items() if name not in sources]
    return "\n".join([f"local function load_{function}()", *own, f"return {function}", "end"])


@cache
def script_source(name: str) -> str:
    """The whole Lua of a script: constants, keys, shared files, and then its own file as the body of `main`."""
    sources = {"shared/base": _read("shared/base")}
    _add_with_parts(name, sources)
    *shared, body = sources.values()
    shared += [_loader(function, part, sources) for function, part in _LOADS.findall(body)]
    source = "\n".join(
        [*shared, "local function main()", body, "end", "return cjson.encode(main() or false)"]
    )
    if "BUCKETS" in source:
        bounds = ",\n".join(map(str, BUCKETS))
        source = f"local BUCKETS = {{\n{bounds}\n}}\n{source}"
    if "MIN_FILED_BYTES" in source:
        source = f"local MIN_FILED_BYTES = {MIN_FILED_BYTES}\n{source}"
    if "QUARTER" in source:
        source = f"local QUARTER = {QUARTER_MS}\n{source}"
    return f"local LEASE = {LEASE_SECONDS * 1000}\n{lua_keys(source)}\n{source}"
