"""Silence markers: how a job says that there is nothing to say."""

import json
import re
import unicodedata
from typing import Literal

from wakeline.common.printable import printable
from wakeline.model.runs import Response

Silence = Literal["empty", "marker", "not_notified"]

_WORDS = r"silent|no[_ ]reply|heartbeat_ok|静默"
_EMPHASIS = r"[\s*_`\"'.!。]*"
_BARE = re.compile(rf"{_EMPHASIS}[\[【]?\s*({_WORDS})\s*[\]】]?{_EMPHASIS}", re.IGNORECASE)
# Beside other text only a spelling that no report would use counts: a ping's last line may be "no reply".
_BRACKETED = rf"[\[【](?i:{_WORDS})[\]】]"
_OWN_LINE = re.compile(rf"{_EMPHASIS}({_BRACKETED}|NO_REPLY|HEARTBEAT_OK){_EMPHASIS}")
_OPENING = re.compile(rf"[*_`]{{0,3}}{_BRACKETED}")
_ANYWHERE = re.compile(
    rf"(\*{{1,3}}|`)?({_BRACKETED}|\b(NO_REPLY|HEARTBEAT_OK)\b)(?(1)\1)[ \t]*|^SILENT$", re.MULTILINE
)
_TRAILING = re.compile(rf"(?<=[.!?。])\s*[*`]*({_BRACKETED}|NO_REPLY|HEARTBEAT_OK)[*`.]*$")
_NOTHING_NEW = re.compile(rf"{_EMPHASIS}(no[ _]changes?|nothing to report){_EMPHASIS}", re.IGNORECASE)
_LONGEST = 64


def is_marker(text: str) -> bool:
    text = text.strip().strip("\ufeff\u200b")
    first, last = (_plain(line) for line in (text.partition("\n")[0], text.rpartition("\n")[2]))
    if len(text) <= _LONGEST and _BARE.fullmatch(_plain(text)):
        return True
    own_lines = (line for line in (first, last) if len(line) <= _LONGEST)
    return bool(_OPENING.match(first)) or any(_OWN_LINE.fullmatch(line) for line in own_lines)


def is_wake_marker(text: str) -> bool:
    """A wake is asked whether anything happened, so its plain "no" counts too."""
    return is_marker(text) or bool(_NOTHING_NEW.fullmatch(_plain(text)))


def is_gated(script_output: str) -> bool:
    """A script says that there is nothing to do with a last line {"wakeAgent": false}."""
    try:
        return json.loads(script_output.strip().rpartition("\n")[2]).get("wakeAgent") is False
    except (ValueError, AttributeError, RecursionError):
        return False


def why_silent(kind: str, output: str, response: Response | None) -> Silence | None:
    """Why a successful run of this kind has nothing to say, or None if it has something."""
    seen = printable(output).strip()
    if response:
        return None if response.notify and seen else "not_notified"
    if not seen:
        return "empty"
    if kind == "script" and is_gated(seen):
        return "marker"
    if is_marker(seen) or (kind == "wake" and is_wake_marker(seen)):
        return "marker"
    return None


def without_markers(text: str) -> str:
    """What is left to say. Empty if that is no words."""
    left = "" if _BARE.fullmatch(_plain(text)) else _ANYWHERE.sub("", text).strip()
    seen = (character for character in left if unicodedata.category(character)[0] not in "CZ")
    return left if set(seen) - set("*_`\"'.!。") else ""


def without_last_marker(text: str) -> str:
    """A marker inside a sentence is spoken of. One that trails the text is only left over."""
    return (text[:-_LONGEST] + _TRAILING.sub("", text[-_LONGEST:])).rstrip()


def _plain(line: str) -> str:
    return unicodedata.normalize("NFKC", line.strip()[: _LONGEST + 1])
