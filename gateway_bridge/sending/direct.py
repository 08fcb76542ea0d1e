"""Calls a platform at once, without the outbox: for `wakeline send`, setup, the auditor and the Redis alarm."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, TypeVar

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.redaction import masked_message
from gateway_bridge.platform import OutgoingFile, Platform, Refused, TryLater
from gateway_bridge.sending.pace import rate_pause
from gateway_bridge.sending.prepared_message import PreparedMessage, masked_errors
from wakeline.access.programs import mask_for
from wakeline.common.masking import Mask, secret_values
from wakeline.model.messages import Content
from wakeline.model.runs import Delivery
from wakeline.model.targets import LOCAL, Target, shown_target
from wakeline.operations.context import Context

T = TypeVar("T")
# The caller is waiting, so a send is tried again only after a rate limit that names a short wait.
_MAX_WAIT = 60
_MAX_WAITS = 3


def send_now(
    context: Context,
    target: Target,
    text: str,
    format: Literal["text", "markdown"],
    message_id: str | None = None,
    files: Sequence[OutgoingFile] = (),
) -> Delivery:
    """Sends a message and returns how that went. A platform's failure gives a dead delivery, and is not raised."""
    shown = shown_target(str(target))
    if target == LOCAL:
        return Delivery(target=shown, status="suppressed", reason="`local` is no chat")
    text, format = masked_message(text, format, mask_for(context.profile, ""))
    message_id = message_id or secrets.token_hex(12)
    content = Content(id=message_id, target=target, text=text, format=format, status="notice")
    sends: list[datetime] = []
    try:
        prepared = PreparedMessage(context, Catalog(), content, (), files)
        _check_taken(prepared)
        pause = 0.0
        for index in range(len(prepared.parts)):
            time.sleep(pause)
            asked_wait = min(_send_part(prepared, index), _MAX_WAIT)
            now = datetime.now(UTC)
            pause = max(asked_wait, rate_pause(prepared.platform.rates(target), sends, now))
            sends.append(now)
    except (Refused, TryLater) as error:
        reason = str(error)
        if sends:
            reason = f"after {len(sends)} parts: {reason}"
        return Delivery(target=shown, status="dead", reason=reason)
    return Delivery(target=shown, status="sent", message_id=content.id)


def _check_taken(prepared: PreparedMessage) -> None:
    """No run keeps these files, so there is no link that could stand in for one."""
    if prepared.not_taken:
        raise Refused(
            "; ".join(f"{file.name} cannot be sent: {why}" for file, why in prepared.not_taken.items())
        )


def _send_part(prepared: PreparedMessage, index: int) -> float:
    for _ in range(_MAX_WAITS):
        try:
            return prepared.send(index).wait
        except TryLater as error:
            if error.after is None or error.after > _MAX_WAIT:
                raise
            time.sleep(max(error.after, 0))
    return prepared.send(index).wait


def ask(name: str, credentials: Mapping[str, str], question: Callable[[Platform], T]) -> T:
    """Calls `question` with the platform's adapter. Raises WakelineError, with the credentials masked in its text."""
    platform = Catalog().adapter(name, credentials)
    with masked_errors(name, Mask(secret_values(credentials, presume=False))):
        return question(platform)
