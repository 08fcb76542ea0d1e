"""Finds and removes silence markers: words such as `[SILENT]`, by which a job says that it has nothing to say."""

import json
import re
import unicodedata
from typing import Literal

from wakeline.common.printable import printable
from wakeline.model.files import NOT_ATTACHED
from wakeline.model.kinds import KINDS, Kind
from wakeline.model.runs import Response, Result, Run

Silence = Literal["empty", "marker", "not_notified"]

_WORDS = r"silent|no[_ ]reply|heartbeat_ok|静默"
_EMPHASIS = r"[\s*_`\"'.!。]*"
# Matches a marker that is the whole text. There, any spelling counts.
_BARE = re.compile(rf"{_EMPHASIS}[\[【]?\s*({_WORDS})\s*[\]】]?{_EMPHASIS}", re.IGNORECASE)
# Beside other text, a marker counts only in a spelling that no ordinary report would use. For example, the last line of
# a ping's output may be "no reply".
_BRACKETED = rf"[\[【](?i:{_WORDS})[\]】]"
STRICT_MARKER = rf"{_BRACKETED}|NO_REPLY|HEARTBEAT_OK"
_OWN_LINE = re.compile(rf"{_EMPHASIS}({STRICT_MARKER}){_EMPHASIS}")
_OPENING = re.compile(rf"[*_`]{{0,3}}{_BRACKETED}")
_ANYWHERE = re.compile(
    rf"(\*{{1,3}}|`)?({_BRACKETED}|\b(NO_REPLY|HEARTBEAT_OK)\b)(?(1)\1)[ \t]*|^SILENT$", re.MULTILINE
)
_EMOJI = "\u2600-\u27bf\ufe0f\U0001f300-\U0001faff"
_TRAILING = re.compile(rf"(?<=[.!?。！？✅])\s*[*`]*({STRICT_MARKER})[*`. {_EMOJI}]*$")
_NOTHING_NEW = re.compile(rf"{_EMPHASIS}(no[ _]changes?|nothing to report){_EMPHASIS}", re.IGNORECASE)
_MAX_MARKER = 64


def is_marker(text: str) -> bool:
    """Whether the text is a marker, starts with one in brackets, or has one as its first or last line."""
    text = text.strip().strip("\ufeff\u200b")
    first = _plain(text.partition("\n")[0])
    last = _plain(text.rpartition("\n")[2])
    if len(text) <= _MAX_MARKER and _BARE.fullmatch(_plain(text)):
        return True
    own_lines = (line for line in (first, last) if len(line) <= _MAX_MARKER)
    return bool(_OPENING.match(first)) or any(_OWN_LINE.fullmatch(line) for line in own_lines)


def is_wake_marker(text: str) -> bool:
    """Whether a wake's reply is a marker. A wake is asked whether anything happened, so a plain "no" counts too."""
    return is_marker(text) or bool(_NOTHING_NEW.fullmatch(_plain(text)))


def is_gated(script_output: str) -> bool:
    """Whether a script's last line is {"wakeAgent": false}, which says that there is nothing to do."""
    try:
        return json.loads(script_output.strip().rpartition("\n")[2]).get("wakeAgent") is False
    except (ValueError, AttributeError, RecursionError):
        return False


def speaks_of_files(outcome: Run | Result) -> bool:
    """Whether its message has a file, or the news that one was left out. Such a message is not empty."""
    if not outcome.output and is_gated(
        outcome.stdout
    ):  # a prompt job's script has said that there is no work
        return False
    has_file = any(file.role == "attached" for file in outcome.files)
    return has_file or any(note.startswith(NOT_ATTACHED) for note in outcome.notes)


def why_silent(kind: Kind, output: str, response: Response | None, has_files: bool = False) -> Silence | None:
    """Why a successful run of this kind has nothing to say, or None if it has something."""
    seen = printable(output).strip()
    if response:
        if response.notify and (seen or has_files):
            return None
        return "not_notified"
    if not (seen or has_files):
        return "empty"
    traits = KINDS[kind]
    if traits.output_may_gate and is_gated(seen):
        return "marker"
    if is_marker(seen) or (traits.is_wake and is_wake_marker(seen)):
        return "marker"
    return None


def without_markers(text: str) -> str:
    """The text with all its markers removed. Empty if only emphasis and punctuation would be left."""
    if _BARE.fullmatch(_plain(text)):
        return ""
    left = _ANYWHERE.sub("", text).strip()
    # The categories C and Z are control characters and spaces.
    visible = {character for character in left if unicodedata.category(character)[0] not in "CZ"}
    if visible <= set("*_`\"'.!。"):
        return ""
    return left


def without_last_marker(text: str) -> str:
    """Removes a marker that follows the last sentence. One inside a sentence stays, as the text is about it."""
    start, end = text[:-_MAX_MARKER], text[-_MAX_MARKER:]
    return (start + _TRAILING.sub("", end)).rstrip()


def _plain(line: str) -> str:
    """The start of a line, long enough to tell if it is a marker, with full-width letters made plain."""
    return unicodedata.normalize("NFKC", line.strip()[: _MAX_MARKER + 1])
