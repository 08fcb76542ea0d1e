"""Finds the message behind a pressed button, and checks that the person may press it."""

import logging

from gateway_bridge.receiver import Press, allowed_users
from wakeline.model.buttons import PressResult, split_button_id
from wakeline.operations.buttons import press_button
from wakeline.operations.context import Context

log = logging.getLogger(__name__)


def take_press(listening: Context, platform: str, press: Press) -> PressResult:
    """Profiles may share a bot. A press belongs to the one that sent the message, and its allow-list decides."""
    message_id, position = split_button_id(press.button_id)
    for profile in listening.profile.home.profiles():
        state = listening.store.buttons.get(profile.name, message_id)
        if state is None or state.offer.target.platform != platform:
            continue
        if not 0 <= position < len(state.offer.buttons):
            break
        context = Context(profile, listening.platforms, listening.store)
        if press.sender not in allowed_users(platform, profile.credentials):
            log.warning(
                "Ignored a button press by %r, who is not in %s_ALLOWED_USERS in %s.",
                press.sender[:200],
                platform.upper(),
                profile.env_file,
            )
            return PressResult.NOT_ALLOWED
        return press_button(context, message_id, state.offer, position, press.sender_name, press.message_id)
    if press.sender not in allowed_users(platform, listening.profile.credentials):
        return PressResult.NOT_ALLOWED
    return PressResult.EXPIRED
