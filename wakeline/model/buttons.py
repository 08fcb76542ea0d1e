"""A message's buttons. A button is a label and a slash command, and pressing it runs that command."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from wakeline.model.runs import Record
from wakeline.model.targets import Target

MAX_BUTTONS = 9


class Button(Record):
    label: str
    command: str = Field(pattern=r"^/\w")
    typed: str | None = None  # a shorter form of the command, for a chat that has no buttons
    emoji: str | None = None  # its reaction on Matrix; without one, that is its number
    final: bool = True  # pressing it takes the message's other buttons away too


Buttons = Annotated[tuple[Button, ...], Field(max_length=MAX_BUTTONS)]


class Offer(Record):
    """The part of a message that carries buttons. It is kept, so that it can be shown again with what happened."""

    target: Target
    text: str
    format: Literal["text", "markdown"]
    buttons: Buttons


@dataclass(frozen=True)
class OfferState:
    """An offer, and what has become of it. Buttons are known by their position, from 0."""

    offer: Offer
    pressed_by: dict[int, str]  # the name of the person, which may be empty
    answers: dict[int, str]  # what their commands have replied so far
    platform_id: str | None  # of the message in which a button was last pressed
    closed: bool  # a final button has been pressed
    refused: bool  # the platform has refused to show the buttons, or to edit the message


class PressResult(StrEnum):
    """What came of a press, in the words that the person is shown."""

    TAKEN = "Received."
    REPEATED = "That has been answered already."
    NOT_ALLOWED = "You are not among this bot's allowed users."
    EXPIRED = "That button is too old. Type a command instead; /help lists them."


def button_id(message_id: str, position: int) -> str:
    """What a platform hands back when the button is pressed. The command itself never leaves Wakeline."""
    return f"{message_id}:{position}"


def split_button_id(text: str) -> tuple[str, int]:
    """The message's id and the button's position. The position is -1 if the text is no button's id."""
    message_id, _, position = text.partition(":")
    if position not in map(str, range(MAX_BUTTONS)):
        return message_id, -1
    return message_id, int(position)
