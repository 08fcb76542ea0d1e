"""Reads or changes the plain values inside parsed JSON, at any depth."""

from collections.abc import Callable, Iterator


def texts_in(value: object) -> Iterator[str]:
    """Each string and number, as text. Keys are left out."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from texts_in(part)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def with_texts_changed(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {name: with_texts_changed(part, change) for name, part in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(part, change) for part in value]
    if isinstance(value, str):
        return change(value)
    return value
