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


def reply_text(written: str) -> str:
    text = _trimmed(without_reasoning(written))
    text = _with_plain_markers(text)
    if is_marker(text):
        return text
    leading = _LEADING_MARKER.match(text)
    if leading:
        text = text[leading.end() :]
    return without_last_marker(text)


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
