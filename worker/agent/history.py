"""A chat's transcript, as the messages that a model is told before its turn."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

from wakeline.model.chats import TranscriptLine
from wakeline.model.tools import shortened
from worker.agent.briefing import as_data


def newest_within(lines: Sequence[TranscriptLine], characters: int) -> list[TranscriptLine]:
    """One long report must not push out all that was said, so a line gets half of the room at most."""
    kept: list[TranscriptLine] = []
    room = characters
    for line in reversed(lines):
        text = shortened(line.text, max(characters // 2, 1))
        if (room := room - len(text)) < 0:
            break
        kept.insert(0, line.model_copy(update={"text": text}))
    return kept


def as_messages(lines: Sequence[TranscriptLine], zone: ZoneInfo) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for line in lines:
        when = f"{line.at.astimezone(zone):%Y-%m-%d %H:%M}"
        if line.role == "assistant":
            # Some servers refuse a conversation that the assistant opens.
            messages += [] if messages else [ModelRequest([UserPromptPart("(Earlier in this chat:)")])]
            messages.append(ModelResponse([TextPart(line.text)]))
        elif line.role == "job":
            sender = f"job {line.name}" if line.name else "Wakeline"
            messages.append(
                ModelRequest([UserPromptPart(as_data(f"At {when}, {sender} posted here:", line.text))])
            )
        else:
            messages.append(
                ModelRequest([UserPromptPart(f"[{when}{f' {line.name}' * bool(line.name)}] {line.text}")])
            )
    return messages
