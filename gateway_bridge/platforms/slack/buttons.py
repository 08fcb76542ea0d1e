"""Slack's buttons: the blocks of a message that has them, and the action that a press sends."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from gateway_bridge.platform import Part, Refused, TryLater
from gateway_bridge.platforms.slack.formatting import SlackMarkdown
from gateway_bridge.receiver import Inbox, Press
from wakeline.model.buttons import PressResult

_URL = re.compile(r"(https?://[^\s<>]*[\w/])")


def blocks(part: Part, markdown: bool) -> str:
    """The part's text and its buttons, in JSON."""
    found = [_literal_block(part.text)]
    if markdown:
        found = [{"type": "markdown", "text": SlackMarkdown().render(part.text)}]
    if part.buttons:
        elements = [
            {
                "type": "button",
                "action_id": each.id,
                "text": {"type": "plain_text", "text": each.label, "emoji": False},
            }
            for each in part.buttons
        ]
        found.append({"type": "actions", "elements": elements})
    return json.dumps(found, ensure_ascii=False)


def _literal_block(text: str) -> dict[str, object]:
    """Rich text reads no markup and no mentions. It finds no links either, so those are marked here."""
    elements = []
    for index, piece in enumerate(_URL.split(text)):
        if index % 2 == 1:  # `split` puts the matches at the odd places
            elements.append({"type": "link", "url": piece})
        elif piece:
            elements.append({"type": "text", "text": piece})
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def hand_over_press(call: Callable[..., Any], inbox: Inbox, payload: Mapping[str, Any]) -> None:
    if payload.get("container", {}).get("type") != "message":
        return
    channel, ts = payload["container"]["channel_id"], payload["container"]["message_ts"]
    person = payload["user"]
    press = Press(
        payload["actions"][0]["action_id"], f"{channel}/{ts}", person["id"], person.get("username", "")
    )
    result = inbox.press(press)
    if result is not PressResult.TAKEN:
        thread = payload["container"].get("thread_ts", "")
        with suppress(Refused, TryLater):
            call("chat.postEphemeral", channel=channel, user=person["id"], thread_ts=thread, text=result)
