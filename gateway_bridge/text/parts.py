"""A message as the requests that carry it."""

import re
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock

from gateway_bridge.platform import Part
from gateway_bridge.text.characters import printable
from gateway_bridge.text.cutting import Cutter
from wakeline.model.messages import Content

# More than this would flood a chat: it is twelve messages on Discord.
MAX_INLINE = 24_000
_PREVIEW = 800
_REMEMBERED = 32
_recent: OrderedDict[object, list[Part]] = OrderedDict()
_lock = Lock()


def parts_of(content: Content, fits: Callable[[str], bool], *, files: bool) -> list[Part]:
    """Chunks of the source for which `fits` holds; none if nothing in it can be seen.

    With `files`, a very long text becomes its start and a file. The answer is remembered, since it is asked
    for again at each part, so for one content `fits` must always measure in the same way.
    """
    key = (content.id, content.target, content.text, content.format, files, getattr(fits, "__code__", None))
    with _lock:
        if key in _recent:
            _recent.move_to_end(key)
            return list(_recent[key])
    parts = _parts(content, fits, files)
    with _lock:
        _recent[key] = parts
        if len(_recent) > _REMEMBERED:
            _recent.popitem(last=False)
    return list(parts)


def _parts(content: Content, fits: Callable[[str], bool], files: bool) -> list[Part]:
    text, markdown = printable(content.text), content.format == "markdown"
    if not files or len(text.strip()) <= MAX_INLINE:
        return [Part(chunk) for chunk in Cutter(text, fits, markdown=markdown).chunks()]

    note = f"\n\n… The whole text ({len(text):,} characters) is attached."
    at = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    head = text[at : at + MAX_INLINE]
    cutter = Cutter(head, lambda chunk: len(chunk) <= _PREVIEW and fits(chunk + note), markdown=markdown)
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", content.job_id or "").strip("-")[:60] or "message"
    start = next(cutter.chunks(), "")
    return [Part((start + note).lstrip("\n")), Part(text, f"{stem}.{'md' if markdown else 'txt'}")]
