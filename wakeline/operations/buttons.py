"""Takes the press of a button, and queues the slash command that the button stands for."""

from wakeline.access.programs import mask_for
from wakeline.model.buttons import Offer, PressResult
from wakeline.model.chats import turn_job
from wakeline.operations.context import Context

_MAX_NAME = 100


def press_button(
    context: Context, message_id: str, offer: Offer, position: int, name: str, platform_id: str
) -> PressResult:
    """Runs the command in the chat that the message went to. The caller has checked that the person is allowed."""
    store, profile = context.store, context.profile
    button, chat = offer.buttons[position], str(offer.target)
    turn = turn_job(chat, button.command, chat, profile.usable_settings.zone, store.now(), command=True)
    name = mask_for(profile, store.connection.url).text(" ".join(name.split()))[:_MAX_NAME]
    if store.buttons.press(
        profile.name, message_id, position, turn, final=button.final, name=name, platform_id=platform_id
    ):
        return PressResult.TAKEN
    return PressResult.REPEATED
