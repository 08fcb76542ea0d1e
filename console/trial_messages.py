"""Sends one message straight to a target, for `wakeline send` and the API.

The other operations are in the core. This one needs the bridge's platforms, which the core may not import.
"""

from gateway_bridge.public import send_now
from wakeline.common.errors import BadInput
from wakeline.model.runs import Delivery
from wakeline.model.targets import parse_targets, shown_target
from wakeline.operations.context import Context

MAX_BYTES = 2**20


def send_text(
    context: Context, target: str, text: str, *, literal: bool, held_back: bool = False
) -> list[Delivery]:
    targets = context.routes.resolve_all(parse_targets(target))
    if not text.strip() or len(text.encode(errors="replace")) > MAX_BYTES:
        raise BadInput("the message is empty or over 1 MiB", "Give a few words.", field="TEXT")
    if held_back:
        return [
            Delivery(target=shown_target(str(chat)), status="suppressed", reason="try") for chat in targets
        ]
    return [send_now(context, chat, text, "text" if literal else "markdown") for chat in targets]
