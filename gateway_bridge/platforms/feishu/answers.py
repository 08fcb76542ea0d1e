"""Reads Feishu's answers: which error codes are temporary, and what the user can do about the others."""

from dataclasses import replace
from typing import Any

from gateway_bridge.platform import TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Codes, Declined

SIGN_IN_FIX = (
    "Check FEISHU_APP_ID and FEISHU_APP_SECRET, that the app is enabled, and FEISHU_DOMAIN for Lark."
)
STALE_TOKEN = (99991661, 99991663, 99991664, 99991665, 99991668)
_BUSY = (1500, 1503, 1551, 1557, 1642, 1663, 1665, 1668, 2200, 4006, 5000, 10101, 10105, 10500, 230049)
_THROTTLED = (11232, 11233, 11247, 230020, 99991400)
_FIXES = {
    (10003, 10005, 10014, 10015, 11209, 99991662, *STALE_TOKEN): SIGN_IN_FIX,
    (11205, 230006): "Add the Bot feature to the app, and publish a new version.",
    (230027, 99991672): "Give the app the scope, and publish a new version.",
    (230002,): "Add the app's bot to the group.",
    (230013,): "Add the user to the app's availability, and publish a new version.",
    (230001, 230034, 99992402): "Check the target's id; `wakeline setup` lists the bot's groups.",
    (230011, 230019): "The thread is gone: choose another target.",
    (230029, 230038, 230053, 232009): "This chat or user cannot be reached: choose another target.",
    (230018, 230035): "Ask the group's owner to let the bot post.",
    (11248, 11312, 230022, 230028): "The content filter refuses this text: change what the job prints.",
    (19001,): "Check that the bot is still in its group, and copy its URL to {stem}_URL again.",
    (19007,): "Switch the bot on again in the group's settings.",
    (19021,): "Set {stem}_SECRET to the bot's signing secret, and check this machine's clock.",
    (19022,): "Add this machine's public address to the bot's list of IP addresses.",
    (19024,): "In the bot's security settings, replace the keywords with a signature.",
}
_CODES = Codes(
    "code",
    "msg",
    temporary=dict.fromkeys(_BUSY + _THROTTLED),
    fixes={code: fix for codes, fix in _FIXES.items() for code in codes},
)


def read_answer(answer: http.HttpAnswer, stem: str, *secrets: str) -> dict[str, Any]:
    """Returns the body of a successful answer, or raises Refused or TryLater.

    `stem` is the prefix of the variables that an error may tell the user to set, as in `{stem}_URL`.
    """
    body = answer.json()
    if "code" not in body and body.get("StatusCode") == 0:  # an older server's success
        return body
    reset = answer.headers.get("x-ogw-ratelimit-reset", "")
    if reset and (answer.status == 429 or body.get("code") in _THROTTLED):
        answer = replace(answer, headers={"retry-after": reset})
    try:
        return _CODES.read(answer, stem, secrets)
    except Declined as error:
        # A custom bot that is throttled gives the code of a bad request.
        if error.code == 9499 and "too many request" in error.cause.lower():
            raise TryLater(error.cause, after=answer.retry_after) from None
        raise
