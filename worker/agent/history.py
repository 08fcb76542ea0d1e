"""Turns a chat's transcript into the earlier messages that the model is shown."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

from wakeline.model.chats import HEARD, TranscriptLine
from wakeline.model.tools import shortened
from worker.agent.briefing import as_data

# Wakeline adds this line to a reply. A model that saw it among its own words would imitate it.
_HEARD_LINE = re.compile(rf"^{HEARD}.*\n\n", re.MULTILINE)


def newest_within(lines: Sequence[TranscriptLine], characters: int) -> list[TranscriptLine]:
    """The newest lines that fit in `characters`. No line gets more than half, so that it cannot push out the rest."""
    kept: list[TranscriptLine] = []
    room = characters
    for line in reversed(lines):
        text = shortened(line.text, max(characters // 2, 1))
        room -= len(text)
        if room < 0:
            break
        kept.insert(0, line.model_copy(update={"text": text}))
    return kept


def as_messages(lines: Sequence[TranscriptLine], zone: ZoneInfo) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for line in lines:
        if line.role != "assistant":
            messages.append(ModelRequest([UserPromptPart(_as_user_text(line, zone))]))
            continue
        if not messages:  # some servers refuse a conversation that the assistant opens
            messages.append(ModelRequest([UserPromptPart("(Earlier in this chat:)")]))
        messages.append(ModelResponse([TextPart(_HEARD_LINE.sub("", line.text))]))
    return messages


def _as_user_text(line: TranscriptLine, zone: ZoneInfo) -> str:
    when = f"{line.at.astimezone(zone):%Y-%m-%d %H:%M}"
    if line.role == "job":
        sender = f"job {line.name}" if line.name else "Wakeline"
        return as_data(f"At {when}, {sender} posted here:", line.text)
    if line.name:
        return f"[{when} {line.name}] {line.text}"
    return f"[{when}] {line.text}"
