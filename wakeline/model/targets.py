"""Reads and shows targets, such as `telegram:123`. `access/routes.py` finds where they lead for a profile."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from wakeline.common.errors import BadInput, quoted
from wakeline.common.masking import shown_url

MAX_TARGETS = 20
MAX_LENGTH = 2000
_NAME = re.compile(r"[a-z][a-z0-9]{0,31}")
_FORMS = "Use local, origin, all, PLATFORM, PLATFORM:CHAT[:THREAD] or webhook:URL, with commas between."
# A comma in a URL's query stays there, unless what follows it can only be a target.
_NEXT_TARGET = re.compile(r"\s|(local|origin|all)\s*$|[a-z]+:", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    """One place that a message goes to, in the one spelling that its platform gives it."""

    platform: str
    chat: str = ""
    thread: str = ""

    def __str__(self) -> str:
        return ":".join(part for part in (self.platform, self.chat, self.thread) if part)


LOCAL = Target("local")


def shown_target(text: str) -> str:
    """A target as logs, records and errors name it, without the secret parts of a URL."""
    name, _, address = text.partition(":")
    if address.startswith("//"):
        return shown_url(text)
    if "://" in address or (name == "webhook" and address):
        return f"{name}:{shown_url(address)}"
    return text


def split_targets(text: str) -> list[str]:
    parts: list[str] = []
    for part in text.split(","):
        if parts and "?" in parts[-1] and not _NEXT_TARGET.match(part):
            parts[-1] += f",{part}"
        else:
            parts.append(part)
    return [part.strip() for part in parts if part.strip()]


def shown_targets(text: str) -> str:
    return ", ".join(map(shown_target, split_targets(text)))


def _normalised(text: str) -> str:
    """One target in its stored spelling, or BadInput."""
    name, colon, address = text.partition(":")
    name, address = name.strip().lower(), address.strip()
    shown = quoted(shown_target(text))
    if address.startswith("//"):
        raise BadInput(f"{shown} is a bare URL", "Write it as webhook:URL.")
    if not _NAME.fullmatch(name) or (colon and (not address or name in ("local", "origin", "all"))):
        raise BadInput(f"{shown} is not a target", _FORMS)
    if len(text) > MAX_LENGTH or not address.isprintable() or " " in address:
        raise BadInput(f"{shown} has spaces or is over {MAX_LENGTH} characters long", _FORMS)
    return f"{name}{colon}{address}"


def parse_targets(value: object) -> str:
    """A string or a list of targets, as one string with commas."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise BadInput("targets are given as text", _FORMS)
    targets = dict.fromkeys(_normalised(part) for item in items for part in split_targets(str(item)))
    if not 0 < len(targets) <= MAX_TARGETS:
        raise BadInput(f"{len(targets)} targets are given", f"Give 1 to {MAX_TARGETS}. {_FORMS}")
    text, *others = targets
    for target in others:
        # After a URL's query, the space tells `split_targets` that the comma is not part of the URL.
        separator = ", " if "?" in text else ","
        text += separator + target
    return text


TargetList = Annotated[str, BeforeValidator(parse_targets)]
