"""Decides which addresses in Markdown may become links, and whether a link's label already shows its address."""

import re
from collections.abc import Callable
from urllib.parse import unquote

_WEB_ADDRESS = re.compile(r"https?://[^/]|mailto:.", re.IGNORECASE)


def is_web_address(url: str) -> bool:
    """Only web and mail addresses become links. Other schemes can do more: tg://user?id=1 is a mention."""
    return _WEB_ADDRESS.match(url) is not None


def label_shows_address(label: str, url: str, escape: Callable[[str], str] = str) -> bool:
    """Whether writing the address after a link's label would add nothing. `escape` is what made the label."""
    if not url:
        return True
    spellings = (url, unquote(url), url.removeprefix("mailto:"))
    return any(label == escape(spelling) for spelling in spellings)
