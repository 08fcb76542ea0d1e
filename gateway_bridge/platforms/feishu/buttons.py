"""Feishu's buttons: the card that carries them, and the callback that a press sends."""

import json
import re
from collections.abc import Callable
from itertools import groupby

from gateway_bridge.deciding.wording import as_markdown
from gateway_bridge.platform import Part, ShownButton
from gateway_bridge.platform_kit.robot_text import defused, headline
from gateway_bridge.receiver import Inbox, Press
from gateway_bridge.text import to_plain
from wakeline.model.buttons import PressResult

_PRESS_EVENT = "card.action.trigger"
_LINE_WITH_LINK = re.compile(r"([^\n]*?)(https?://[^\s<>]+)")


def card(part: Part, markdown: bool, render: Callable[[str], str]) -> dict[str, object]:
    """The part's text and its buttons. `render` turns Markdown into a card's own."""
    plain, elements = part.text, _literal_elements(part.text, render)
    if markdown:
        plain, elements = to_plain(part.text), [{"tag": "markdown", "content": render(part.text)}]
    if part.buttons:
        columns = [{"tag": "column", "width": "auto", "elements": [_button(each)]} for each in part.buttons]
        elements.append({"tag": "column_set", "flex_mode": "flow", "columns": columns})
    # Only a card that is the same for everyone, `update_multi`, can be edited.
    config = {"update_multi": True, "summary": {"content": headline(defused(plain))}}
    return {"schema": "2.0", "config": config, "body": {"elements": elements}}


def _literal_elements(text: str, render: Callable[[str], str]) -> list[dict[str, object]]:
    """Plain text finds no links, so a line that ends in one becomes Markdown."""
    elements: list[dict[str, object]] = []
    for link, lines in groupby(text.split("\n"), _LINE_WITH_LINK.fullmatch):
        if link:
            elements.append({"tag": "markdown", "content": render(f"{as_markdown(link[1])}<{link[2]}>")})
        else:
            elements.append(
                {"tag": "div", "text": {"tag": "plain_text", "content": defused("\n".join(lines))}}
            )
    return elements


def _button(button: ShownButton) -> dict[str, object]:
    return {
        "tag": "button",
        "text": {"tag": "plain_text", "content": defused(button.label)},
        "behaviors": [{"type": "callback", "value": {"button": button.id}}],
    }


def hand_over_press(inbox: Inbox, payload: bytes) -> dict[str, object] | None:
    """If the event is a press, returns the answer that Feishu shows to the person."""
    try:
        body = json.loads(payload)
        if body["header"]["event_type"] != _PRESS_EVENT:
            return None
        event = body["event"]
        button_id, message_id = str(event["action"]["value"]["button"]), event["context"]["open_message_id"]
        press = Press(button_id, message_id, event["operator"]["open_id"], sender_name="")
    except (ValueError, LookupError, TypeError):  # it is not from a card of ours
        return None
    result = inbox.press(press)
    kind = "info" if result is PressResult.TAKEN else "warning"
    return {"toast": {"type": kind, "content": result}}
