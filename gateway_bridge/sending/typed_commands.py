"""Writes a message's buttons as commands to type, for a chat that cannot have buttons."""

from collections.abc import Sequence

from gateway_bridge.bot_profiles import home_channels, other_profile_in, profiles_sharing
from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.target_resolver import TargetResolver
from gateway_bridge.receiver import allowed_users
from wakeline.config.home import command_for
from wakeline.model.buttons import Button
from wakeline.model.messages import Content
from wakeline.model.targets import Target, shown_target
from wakeline.operations.context import Context


def is_heard(context: Context, target: Target) -> bool:
    """Whether Wakeline receives what somebody writes or presses in this chat."""
    catalog, credentials = Catalog(), context.profile.credentials
    if catalog.why_not_receiving(target.platform, credentials) or not allowed_users(
        target.platform, credentials
    ):
        return False
    return catalog.adapter(target.platform, credentials).has_buttons(target)


def typed_commands(context: Context, content: Content, buttons: Sequence[Button]) -> str:
    """The commands, under a line that says where they work. Empty if the message is better left as it is."""
    chat = _chat_to_type_in(context, content.target)
    # A reminder's text is its owner's. A program may read it, and nobody opens a terminal to snooze it.
    if content.is_reminder and (chat is None or content.target.platform == "webhook"):
        return ""
    prefix = "/"
    heading = f"You can type in `{command_for(context.profile.name)} chat`:"
    if chat:
        prefix = Catalog().command_prefix(chat.platform)
        heading = f"You can write to the bot on {chat.platform.capitalize()}:"
    if chat and chat.chat and len(profiles_sharing(context, chat.platform)) > 1:
        heading = f"You can write to the bot in {shown_target(str(chat))}:"
    if chat == content.target:
        heading = "You can reply:"
    lines = [f"{button.label}: {prefix}{(button.typed or button.command)[1:]}" for button in buttons]
    return "\n".join([heading, *lines])


def _chat_to_type_in(context: Context, target: Target) -> Target | None:
    """This chat, or else the home channel, or else any platform on which the bot is heard for this profile."""
    anywhere = []
    for name in Catalog().receiving_names():
        anywhere += [*home_channels(context, name), Target(name)]
    for chat in [target, *TargetResolver(context).home, *anywhere]:
        if is_heard(context, chat) and not other_profile_in(context, chat):
            return chat
    return None
