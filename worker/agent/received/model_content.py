"""Puts photos into the messages for Wakeline's own agent, and works out what they add to a request."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    SystemPromptPart,
    TextPart,
    UserContent,
    UserPromptPart,
)

from wakeline.common.errors import WakelineError
from wakeline.model.chats import TranscriptLine
from worker.agent.agent_input import BYTES_PER_TOKEN, AgentInput
from worker.agent.deadline import Deadline
from worker.agent.received.images import Picture, is_image, picture_of

# About what providers charge for a large photo. Its bytes say little about that.
_IMAGE_TOKENS = 2000
# People often send a photo first and their question after it. So a photo is shown again in the next few turns.
_PHOTO_TURNS = 3
_PHOTO_LIFE = timedelta(hours=1)
# How message.py names a photo in the transcript. The folder is named for its run.
_PHOTO_LINE = re.compile(r"^The image .* is saved as .*/([0-9a-f]{16})/", re.MULTILINE)


def with_pictures(
    text: str, agent_input: AgentInput, deadline: Deadline, history: Sequence[TranscriptLine]
) -> str | list[UserContent]:
    """A turn's first message: its text, and its own photos or else those that came shortly before."""
    pictures = agent_input.pictures
    if not pictures and agent_input.run.job.traits.answers_person:
        with suppress(WakelineError):  # the turn can do without them
            pictures = list(_earlier_pictures(agent_input, deadline, history))
        if pictures:
            text += "\n\n(The images that the user sent last are shown again.)"
    if not pictures:
        return text
    return [text, *(BinaryContent.from_data_uri(picture.url) for picture in pictures)]


def _earlier_pictures(
    agent_input: AgentInput, deadline: Deadline, history: Sequence[TranscriptLine]
) -> Iterator[Picture]:
    turn = agent_input.run
    said = [line.text for line in history if line.role == "user"]
    run_ids = _PHOTO_LINE.findall("\n".join(said[-_PHOTO_TURNS:]))
    if not run_ids:
        return
    earlier = agent_input.context.store.runs.get(turn.profile, run_ids[-1])
    if (
        earlier is None
        or earlier.job_id != turn.job_id
        or turn.scheduled_at - earlier.scheduled_at > _PHOTO_LIFE
    ):
        return
    # A model that has refused the photos must not be made to refuse the next messages too.
    if earlier.status != "succeeded" or earlier.usage is None:
        return
    for file in earlier.files:
        if file.role == "received" and is_image(file):
            with agent_input.open_file(earlier, file) as source:
                yield deadline.on_loop(picture_of(source.read()))


def text_in(part: SystemPromptPart | UserPromptPart | TextPart) -> str:
    if isinstance(part.content, str):
        return part.content
    return "\n".join(item for item in part.content if isinstance(item, str))


def images_in(messages: Sequence[ModelMessage]) -> list[BinaryContent]:
    prompts = [part for message in messages for part in message.parts if isinstance(part, UserPromptPart)]
    lists = [part.content for part in prompts if not isinstance(part.content, str)]
    return [item for content in lists for item in content if isinstance(item, BinaryContent)]


def size_of(messages: list[ModelMessage]) -> int:
    """The messages' size in bytes, with each image counted as a text of as many tokens."""
    size = len(ModelMessagesTypeAdapter.dump_json(messages))
    return size + sum(_IMAGE_TOKENS * BYTES_PER_TOKEN - len(image.base64) for image in images_in(messages))
