"""Splits a message into the parts that a platform takes, or into a preview and a file if it is very long."""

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
_MAX_PREVIEW = 800
_CACHE_SIZE = 32
_recent: OrderedDict[object, list[Part]] = OrderedDict()
_lock = Lock()


def parts_of(content: Content, fits: Callable[[str], bool], *, files: bool) -> list[Part]:
    """Cuts the content's text into parts for which `fits` is true. There are none if nothing in it is visible.

    With `files`, a very long text becomes its start and a file. The result is cached, since it is asked for again
    before each part is sent. So for one content, `fits` must always measure in the same way.
    """
    key = (content.id, content.target, content.text, content.format, files, getattr(fits, "__code__", None))
    with _lock:
        if key in _recent:
            _recent.move_to_end(key)
            return list(_recent[key])
    parts = _parts(content, fits, files)
    with _lock:
        _recent[key] = parts
        if len(_recent) > _CACHE_SIZE:
            _recent.popitem(last=False)
    return list(parts)


def _parts(content: Content, fits: Callable[[str], bool], files: bool) -> list[Part]:
    text = printable(content.text)
    markdown = content.format == "markdown"
    if not files or len(text.strip()) <= MAX_INLINE:
        return [Part(chunk) for chunk in Cutter(text, fits, markdown=markdown).chunks()]

    note = f"\n\n… The whole text ({len(text):,} characters) is attached."
    first_visible = len(text) - len(text.lstrip())
    line_start = text.rfind("\n", 0, first_visible) + 1
    head = text[line_start : line_start + MAX_INLINE]
    cutter = Cutter(head, lambda chunk: len(chunk) <= _MAX_PREVIEW and fits(chunk + note), markdown=markdown)
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", content.job_id or "").strip("-")[:60] or "message"
    suffix = "md" if markdown else "txt"
    preview = next(cutter.chunks(), "") + note
    return [Part(preview.lstrip("\n")), Part(text, f"{stem}.{suffix}")]
