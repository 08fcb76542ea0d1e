"""Sends one message straight to a target, for `wakeline send` and the API.

The other operations are in the core. This one needs the bridge's platforms, which the core may not import.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from gateway_bridge.public import OutgoingFile, send_now
from wakeline.common.errors import BadInput
from wakeline.model.files import media_type, safe_name
from wakeline.model.runs import Delivery
from wakeline.model.targets import parse_targets, shown_target
from wakeline.operations.context import Context

MAX_BYTES = 2**20


def send_text(
    context: Context,
    target: str,
    text: str,
    *,
    literal: bool,
    paths: Sequence[Path] = (),
    held_back: bool = False,
) -> list[Delivery]:
    targets = context.routes.resolve_all(parse_targets(target))
    if not (text.strip() or paths) or len(text.encode(errors="replace")) > MAX_BYTES:
        raise BadInput("the message is empty or over 1 MiB", "Give a few words.", field="TEXT")
    files = [_outgoing_file(path) for path in paths]
    if held_back:
        return [
            Delivery(target=shown_target(str(chat)), status="suppressed", reason="try") for chat in targets
        ]
    return [send_now(context, chat, text, "text" if literal else "markdown", files=files) for chat in targets]


def _outgoing_file(path: Path) -> OutgoingFile:
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise BadInput(
            f"{path} is not a file that you can read", "Check the path and its rights.", field="--file"
        )
    size = path.stat().st_size
    if size == 0:
        raise BadInput(f"{path} is empty", "Chats take no empty file.", field="--file")
    name = safe_name(path.name)
    return OutgoingFile(name, media_type(name), size, lambda: path.open("rb"))
