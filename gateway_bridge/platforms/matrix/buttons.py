"""Matrix has no buttons, so reactions stand in. The bot adds one for each button, and a person taps it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from gateway_bridge.deciding.wording import as_markdown
from gateway_bridge.platform import OutgoingPart, Part, Refused, TryLater
from gateway_bridge.receiver import Inbox, Press
from wakeline.model.buttons import PressResult
from wakeline.model.messages import digest

log = logging.getLogger(__name__)

# The field of our message in which each reaction names its button. Clients ignore it.
_BUTTONS = "org.wakeline.buttons"


class _Annotation(BaseModel):
    event_id: str = Field(pattern=r"^\$[!-~]{1,254}$")
    key: str


class _Reaction(BaseModel):
    annotation: _Annotation = Field(alias="m.relates_to")


def _bare(emoji: str) -> str:
    """Clients differ in whether they add the selector."""
    return emoji.replace("\N{VARIATION SELECTOR-16}", "")


def with_legend(part: Part, markdown: bool) -> str:
    """The part's text, and what each reaction does."""
    if not part.buttons:
        return part.text
    legend = " · ".join(f"{button.emoji} {button.label}" for button in part.buttons)
    if markdown:
        legend = as_markdown(legend)
    return f"{part.text}\n\nReact with: {legend}"


def button_fields(part: Part, event: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that give a message its buttons, or that make it an edit."""
    if part.replaces:
        return {
            "m.new_content": {**event, "m.mentions": {}},
            "m.relates_to": {"rel_type": "m.replace", "event_id": part.replaces},
        }
    if part.buttons:
        return {_BUTTONS: {_bare(button.emoji): button.id for button in part.buttons}}
    return {}


def add_reactions(call: Callable[..., Any], room: str, event_id: str, outgoing: OutgoingPart) -> None:
    """If this raises TryLater, the part is sent again, and the server drops what it has already."""
    if outgoing.part.replaces:
        return
    for button in outgoing.part.buttons:
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": button.emoji}
        path = ("rooms", room, "send", "m.reaction", digest(outgoing.key, button.id))
        try:
            call("PUT", *path, json={"m.relates_to": relation})
        except Refused as error:  # people can still add the reaction themselves
            log.warning("The bot cannot add a reaction in %s: %s", room, error.cause)


def read_press(
    event: Mapping[str, Any], bot: str, name: str, look_up: Callable[[str], Mapping[str, Any]]
) -> Press | None:
    """The press that a reaction stands for, if it is one. `look_up` gets an event of the room by its id."""
    try:
        annotation = _Reaction.model_validate(event.get("content")).annotation
    except ValidationError:  # taken back, or malformed
        return None
    message = look_up(annotation.event_id)
    if message.get("sender") != bot:
        return None
    button_id = message["content"].get(_BUTTONS, {}).get(_bare(annotation.key))
    if button_id is None:
        return None
    return Press(button_id, annotation.event_id, event["sender"], name)


def hand_over_press(call: Callable[..., Any], inbox: Inbox, room: str, press: Press) -> None:
    """Matrix cannot answer one person alone, so the room is told only of a button that is too old."""
    result = inbox.press(press)
    if result is PressResult.EXPIRED:
        reply = {"m.in_reply_to": {"event_id": press.message_id}}
        notice = {"msgtype": "m.notice", "body": result, "m.mentions": {}, "m.relates_to": reply}
        with suppress(Refused, TryLater):
            call("PUT", "rooms", room, "send", "m.room.message", digest(press), json=notice)
