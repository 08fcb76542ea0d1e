"""Discord's buttons: the components of a message, and the interaction that a press sends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gateway_bridge.platform import Refused, ShownButton, TryLater
from gateway_bridge.receiver import Inbox, Press
from wakeline.model.buttons import PressResult

_ROW, _BUTTON = 1, 2
_GREY = 2
_PER_ROW = 5
_COMPONENT_INTERACTION = 3
_REPLY, _EDIT_LATER = 4, 6
_ONLY_FOR_THE_PERSON = 1 << 6


def components(buttons: Sequence[ShownButton]) -> list[dict[str, object]]:
    items = [{"type": _BUTTON, "style": _GREY, "label": each.label, "custom_id": each.id} for each in buttons]
    return [
        {"type": _ROW, "components": items[start : start + _PER_ROW]}
        for start in range(0, len(items), _PER_ROW)
    ]


def hand_over_press(
    post: Callable[[str, object], None], inbox: Inbox, interaction: Mapping[str, Any]
) -> None:
    if interaction.get("type") != _COMPONENT_INTERACTION:
        return
    person = interaction.get("member", interaction)["user"]  # in a server, the user is inside the member
    name = person.get("global_name") or person["username"]
    result = inbox.press(
        Press(interaction["data"]["custom_id"], interaction["message"]["id"], person["id"], name)
    )
    answer: dict[str, object] = {"type": _EDIT_LATER}
    if result is not PressResult.TAKEN:
        answer = {"type": _REPLY, "data": {"content": result, "flags": _ONLY_FOR_THE_PERSON}}
    # Discord takes the answer for 3 s only. A press that it replays after an outage counts all the same.
    with suppress(Refused, TryLater):
        post(f"/interactions/{interaction['id']}/{interaction['token']}/callback", answer)
