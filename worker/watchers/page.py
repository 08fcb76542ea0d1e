"""Picks the lines that a URL watcher compares out of a response, or says why its selector or path finds none."""

import json
from dataclasses import replace
from hashlib import sha256

from wakeline.common.errors import WakelineError, quoted
from wakeline.schedules import Watch
from wakeline.schedules.watch.json_path import meets_empty_list, values_at
from worker.watchers.comparison import VERSION, Reading
from worker.web.charsets import named_codec, old_page_text
from worker.web.fetch import MAX_BYTES, Body
from worker.web.json_text import json_text, reformatted
from worker.web.visible import Query, visible_text


async def read_page(body: Body, url: str, watch: Watch, version: int = VERSION) -> Reading:
    """Reads the page in the way that made the baselines of this version."""
    if version < 3 and body.text is not None:
        body = replace(body, text=old_page_text(body.data, body.charset, cut=body.cut))
    if watch.json_path:
        return _of_json(_at_json_path(body, url, watch.json_path), watch)
    if watch.selector and version == 1:
        found = await visible_text(body.text or "", Query(watch.selector, reads_scripts=False), url)
        return Reading(_lines(found.text))
    if watch.selector:
        return await _at_selector(body, url, watch)
    text = body.text
    if text is None:
        text = f"{len(body.data):,} bytes of binary data, SHA-256 {sha256(body.data).hexdigest()[:16]}"
    elif body.is_html or body.media.endswith("xml"):
        text = (await visible_text(text, Query(), url)).text
    elif body.media.endswith("json"):
        return _of_json(Reading(_lines(reformatted(text))), watch)
    return Reading(_lines(text))


def _of_json(reading: Reading, watch: Watch) -> Reading:
    """Each element of a list but the last ends with a comma, so with its commas another order would be a change."""
    if watch.unordered:
        return replace(reading, lines=[line.removesuffix(",") for line in reading.lines])
    return reading


def notes_on(body: Body) -> list[str]:
    """Says where the text may differ from the page that the user has in mind."""
    notes = []
    if body.cut:
        notes.append(f"Only the first {MAX_BYTES // 2**20} MiB of the page are read.")
    if body.text is None:
        return notes
    fix = "If its letters look wrong, name the right charset, as in `charset windows-1251`."
    codec = named_codec(body.data, body.charset)
    if codec is None and not body.data.startswith(body.text.encode()):
        notes.append(
            f"The page names no known charset and is not UTF-8, so it is read as Windows-1252. {fix}"
        )
    elif "\ufffd" in body.text[:-1]:  # the last character may have been cut
        notes.append(f"Some of the page cannot be read as {codec or 'utf-8'}. {fix}")
    return notes


def _at_json_path(body: Body, url: str, path: str) -> Reading:
    try:
        document = json.loads(body.text or "")
    except (ValueError, RecursionError):
        fix = "Check the address, and whether a login or a key has expired."
        raise WakelineError(f"{url} did not answer with JSON", fix) from None
    values = values_at(path, document)
    if values or meets_empty_list(path, document):
        return Reading(_lines("\n".join(map(json_text, values))))
    cause = f"the JSON path {quoted(path)} finds nothing in what {url} answers."
    return Reading([], f"{cause} Compare the path with that answer, and check whether a key has expired.")


async def _at_selector(body: Body, url: str, watch: Watch) -> Reading:
    markup = body.text or ""
    found = await visible_text(markup, Query(watch.selector, watch.attribute, is_xml=body.is_xml), url)
    if not found.text:
        return Reading([], _why_blind(body, url, watch, found.elements))
    return Reading(_lines(found.text))


def _why_blind(body: Body, url: str, watch: Watch, elements: int) -> str | None:
    """Explains why a selector gave no text. None if empty text is a valid answer, as it is with `matching`."""
    selector = f"the selector {quoted(watch.selector)}"
    if not elements and body.cut:
        cause = f"{selector} finds nothing in the first {MAX_BYTES // 2**20} MiB of {url} (no more is read)."
        return f"{cause} Watch a smaller page, or use a command watcher."
    if not elements:
        return (
            f"{selector} finds nothing in what {url} answers. Compare it with the page's source: it may be "
            "misspelt, the page may have been redesigned, or a login may have expired."
        )
    if watch.attribute:
        cause = f"nothing that {selector} finds at {url} has the attribute {quoted(watch.attribute)}."
        return f"{cause} Compare the attribute's name with the page's source."
    if watch.matching:
        return None
    return (
        f"what {selector} finds at {url} has no text. If the value is in an attribute, add `attribute NAME`. "
        "If a script fills it in, watch the address that the script asks. If it may be empty, add `matching .`"
    )


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
