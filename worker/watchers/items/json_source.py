"""The elements of a JSON list, as items."""

import json

from wakeline.common.errors import WakelineError, quoted
from wakeline.schedules.watch.json_path import meets_empty_list, read_json_path, values_at
from worker.watchers.check import CheckContext
from worker.watchers.items.download import Download
from worker.watchers.items.source import MAX_ITEMS, Batch, Item, list_line

# JSON has no standard for these, so the line for people takes the first that an element has.
_TITLE_KEYS = ("title", "name", "subject", "summary", "message", "text")
_LINK_KEYS = ("html_url", "web_url", "link", "permalink", "url")


class JsonSource:
    def __init__(self, context: CheckContext) -> None:
        watch = context.watch
        self._path, self._key = watch.json_path or "$", watch.items or "$"
        self.identity: tuple[object, ...] = (watch.subject, self._path, self._key)
        self._download: Download[Batch] = Download(context, watch.subject)

    def read(self, cursor: str | None) -> Batch | None:
        return self._download.if_changed(self._parse)

    def _parse(self, text: str, url: str) -> Batch:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            fix = "Check the address, and whether a login or a key has expired."
            raise WakelineError(f"{url} did not answer with JSON", fix) from None
        elements = self._elements(document, url)
        if len(elements) > MAX_ITEMS:
            raise WakelineError(f"{url} lists more than {MAX_ITEMS:,} items, which is too many to follow.")
        items = [Item([self._id(element, url)], _line(element), element) for element in elements]
        return Batch(items, note=self._download.note)

    def _elements(self, document: object, url: str) -> list[object]:
        """The path leads to the list, as `results` does, or to its elements, as `results[*]` does."""
        found = values_at(self._path, document)
        if found and all(isinstance(value, list) for value in found):
            return [element for value in found if isinstance(value, list) for element in value]
        if None in read_json_path(self._path) and (found or meets_empty_list(self._path, document)):
            return found
        cause = f"the JSON path {quoted(self._path)} finds no list in what {url} answers"
        raise WakelineError(cause, "Compare the path with that answer.")

    def _id(self, element: object, url: str) -> str:
        values = values_at(self._key, element)
        if values in ([], [None]):
            fix = "After `items`, name a key that every element has."
            if isinstance(element, dict):
                fix += f" This one has {', '.join(list(element)[:12])}."
            raise WakelineError(f"an element of the list at {url} has no key {quoted(self._key)}", fix)
        return json.dumps(values, sort_keys=True)


def _line(element: object) -> str:
    if isinstance(element, str):
        return list_line(element)
    title = _first_text(element, _TITLE_KEYS) or json.dumps(element, ensure_ascii=False)
    return list_line(title, _first_text(element, _LINK_KEYS))


def _first_text(element: object, keys: tuple[str, ...]) -> str:
    if not isinstance(element, dict):
        return ""
    return next((element[key] for key in keys if isinstance(element.get(key), str) and element[key]), "")
