"""Turns what a model wrote into its reply: without reasoning, and with silence markers that the bridge can read.

Only a model's text passes through here. A command's output is sent as it was printed.
"""

import re

from wakeline.model.markers import STRICT_MARKER, is_marker, without_last_marker
from worker.agent.reasoning_tags import without_reasoning

_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_MAX_DRESSED = 200
_ESCAPED_MARKER = re.compile(r"NO\\_REPLY|HEARTBEAT\\_OK|\\\[SILENT\\?\]")
# A marker among emoji, Markdown or HTML.
_DRESSING = r"(?:</?\w+>|[\W_])*?"
_DRESSED_MARKER = re.compile(rf"{_DRESSING}(?P<marker>{STRICT_MARKER}){_DRESSING}")
_JSON_MARKER = re.compile(
    rf'\{{\s*"(?:action|reply|response|message|text|content)"\s*:\s*"(?P<marker>{STRICT_MARKER})"\s*\}}'
)
_FENCED = re.compile(r"```(?:\w*\n)?(.*)```", re.DOTALL)
# A marker before the first sentence. One that is the sentence's subject, as in "NO_REPLY from the printer", stays.
_LEADING_MARKER = re.compile(r"[*`]*(?:NO_REPLY|HEARTBEAT_OK)[*`]*(?:[.:!] +| +[-–—] +| +(?=[A-Z][a-z]))")
_AT_AN_EDGE = re.compile(r"\A[*_`]{0,3}HEARTBEAT_OK[*_`]{0,3}|[*_`]{0,3}HEARTBEAT_OK\W{0,4}\Z")


def reply_text(written: str, ack_max_chars: int | None = None) -> str:
    text = _trimmed(without_reasoning(written))
    text = _with_plain_markers(text)
    if is_marker(text):
        return text
    if ack_max_chars is not None and _is_all_clear(text, ack_max_chars):
        return "HEARTBEAT_OK"
    leading = _LEADING_MARKER.match(text)
    if leading:
        text = text[leading.end() :]
    return without_last_marker(text)


def _is_all_clear(text: str, max_chars: int) -> bool:
    rest, markers = _AT_AN_EDGE.subn("", text)
    return markers > 0 and len(rest.strip()) <= max_chars


def _trimmed(text: str) -> str:
    return text.strip().strip(_INVISIBLE).strip()


def _with_plain_markers(text: str) -> str:
    """Spells markers plainly. Emoji count as dressing only in the whole text: a report may end with "❌ NO_REPLY"."""
    text = _ESCAPED_MARKER.sub(lambda found: found[0].replace("\\", ""), text)
    if len(text) > _MAX_DRESSED:
        return text
    fenced = _FENCED.fullmatch(text)
    whole = fenced[1].strip() if fenced else text
    found = _JSON_MARKER.fullmatch(whole) or _DRESSED_MARKER.fullmatch(whole)
    if found:
        return found["marker"]
    return text
