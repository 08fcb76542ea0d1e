"""Telegram's buttons: the inline keyboard under a message, and the callback query that a press sends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gateway_bridge.platform import Refused, ShownButton, TryLater
from gateway_bridge.receiver import Inbox, Press

# Telegram makes a row's buttons equally wide, and cuts a label that does not fit. A phone has room for this many.
_ROW_CHARACTERS = 42


def keyboard(buttons: Sequence[ShownButton]) -> dict[str, object]:
    """The field that adds these buttons to a message. An edit without it takes the old ones away."""
    if not buttons:
        return {}
    keys = [{"text": button.label, "callback_data": button.id} for button in buttons]
    widest = max(len(button.label) for button in buttons)
    per_row = min(_ROW_CHARACTERS // widest, 4)
    rows = [keys[start : start + per_row] for start in range(0, len(keys), per_row)]
    return {"reply_markup": {"inline_keyboard": rows}}


def hand_over_press(
    call: Callable[..., Any], inbox: Inbox, query: Mapping[str, Any], message_id: str
) -> None:
    person = query["from"]
    name = " ".join(filter(None, (person.get("first_name"), person.get("last_name"))))
    result = inbox.press(Press(query.get("data", ""), message_id, str(person["id"]), name))
    # Telegram refuses the answer to a press that has waited for a bridge. The press counts all the same.
    with suppress(Refused, TryLater):
        call("answerCallbackQuery", json={"callback_query_id": query["id"], "text": result})
