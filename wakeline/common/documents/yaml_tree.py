"""Builds plain dicts, lists and strings from a YAML parser's events.

PyYAML's own loaders are not used, because they guess types (`08:30`, `no`, `0123`), drop duplicate keys, and have
no limit on depth or on what aliases expand to.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

from wakeline.common.documents.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES, too_deep
from wakeline.common.errors import BadInput, quoted

QUOTE_IT = 'Put the value in quotes, as in schedule: "*/5 * * * *" or schedule: "@daily".'

_NULLS = {"", "~", "null", "Null", "NULL"}
_CORE = "tag:yaml.org,2002:"
_TAGS = {_CORE + name for name in ("str", "int", "float", "bool", "null", "timestamp", "seq", "map", "merge")}


class _Anchored(NamedTuple):
    """An anchor's value, and how much each alias of it adds to the document."""

    value: object
    values: int
    characters: int
    height: int


class YamlTree:
    def __init__(self, next_event: Callable[[], Any], where: str) -> None:
        self._next = next_event
        self._where = where
        self._anchors: dict[str, _Anchored] = {}
        self._aliased = False
        self._values = self._characters = self._deepest = 0

    def document(self) -> object:
        document = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if not isinstance(event, yaml.NodeEvent):
                continue
            value = self._node(event, 0)
            if value is not None:
                if document is not None:
                    raise self._refusal(event, "a second document starts", "Remove the --- and use one list.")
                document = value
        # Aliases share their anchor's value until the size is known to be within the limits.
        if self._aliased:
            return _copied(document)
        return document

    def _node(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._content(event, depth)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._anchors.pop(event.anchor, None)
        value = self._content(event, depth)
        self._anchors[event.anchor] = _Anchored(
            value, self._values - values, self._characters - characters, self._deepest - depth
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _content(self, event: Any, depth: int) -> object:
        if event.tag is not None and event.tag not in _TAGS:
            raise self._refusal(event, "a value that starts with ! is a YAML tag", "Put the value in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1, len(event.value))
            return None if _is_null(event) else event.value
        self._count(event, 1, 0)
        self._check_depth(event, depth + 1)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        items = []
        while not isinstance(item := self._next(), yaml.SequenceEndEvent):
            items.append(self._node(item, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key = self._node(event, depth)
            scalar = isinstance(event, yaml.ScalarEvent)
            if scalar:
                key = event.value  # as a key, `null` is text
            if not isinstance(key, str):
                raise self._refusal(event, "a key must be text", "Put a value that starts with { in quotes.")
            if key == "<<" and scalar and not event.style:
                self._merge(event, depth, into=merged)
            elif key in own:
                raise self._refusal(event, f"the key {quoted(key)} is given twice", "Keep one.")
            else:
                own[key] = self._node(self._next(), depth)
        return merged | own

    def _merge(self, event: Any, depth: int, into: dict[str, object]) -> None:
        """Reads the value of a `<<` key: one mapping, or a list of them in which the earlier ones win."""
        sources = self._node(self._next(), depth)
        if not isinstance(sources, list):
            sources = [sources]
        for source in sources:
            if not isinstance(source, dict):
                raise self._refusal(event, "<< merges only mappings", "Write it like <<: *defaults.")
            for name, value in source.items():
                into.setdefault(name, value)

    def _alias(self, event: Any, depth: int) -> object:
        # The name stays out of the error: it may be a password that starts with *.
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._refusal(event, "* starts an alias, but no such anchor ends above it", QUOTE_IT)
        self._aliased = True
        self._count(event, anchored.values, anchored.characters)
        self._check_depth(event, depth + anchored.height)
        return anchored.value

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._refusal(
                event,
                f"with its aliases written out, the document has over {MAX_VALUES:,} values "
                f"or {MAX_CHARACTERS >> 20} MiB of text",
                "Use fewer aliases inside anchors, or split the file.",
            )

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(self._place(event))
        self._deepest = max(self._deepest, depth)

    def _place(self, event: Any) -> str:
        return f"{self._where}, line {event.start_mark.line + 1}, column {event.start_mark.column + 1}"

    def _refusal(self, event: Any, cause: str, fix: str) -> BadInput:
        return BadInput(f"{self._place(event)}: {cause}", fix)


def _is_null(scalar: Any) -> bool:
    if scalar.tag:
        return bool(scalar.tag == f"{_CORE}null")
    return not scalar.style and scalar.value in _NULLS


def _copied(value: object) -> object:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item) for item in value]
    return value
