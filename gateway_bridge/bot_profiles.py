"""Finds the profiles that have the same bot, and which of them a chat belongs to."""

from contextlib import suppress
from dataclasses import replace

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.target_resolver import TargetResolver
from wakeline.common.errors import BadInput
from wakeline.config.home import Profile
from wakeline.model.targets import Target
from wakeline.operations.context import Context


def bot_of(profile: Profile, platform: str) -> str | None:
    """A text that identifies the profile's bot. None if its .env is broken, or has no bot for this platform."""
    with suppress(BadInput, KeyError):
        return Catalog().receiver(platform, profile.credentials).bot
    return None


def profiles_sharing(context: Context, platform: str) -> list[Context]:
    """The profiles that have this profile's bot, itself among them. The default profile comes first."""
    bot = bot_of(context.profile, platform)
    profiles = [each for each in context.profile.home.profiles() if bot_of(each, platform) == bot]
    return [Context(profile, context.platforms, context.store) for profile in profiles]


def home_channels(context: Context, platform: str) -> list[Target]:
    """The profile's home channels on a platform: that in its .env, and those in `delivery.home`."""
    homes = [home for home in TargetResolver(context).home if home.platform == platform]
    with suppress(BadInput):
        homes += context.routes.resolve(platform)
    return homes


def claim_to(context: Context, chat: Target) -> tuple[bool, ...]:
    """How good a profile's claim to a chat is. The earlier items count for more."""
    homes = list(map(context.routes.heard_as, home_channels(context, chat.platform)))
    chat = context.routes.heard_as(chat)
    is_home = chat in homes
    is_within_home = is_home or replace(chat, thread="") in homes
    receives = Catalog().why_not_receiving(chat.platform, context.profile.credentials) is None
    return is_within_home, is_home, receives


def other_profile_in(context: Context, chat: Target) -> str | None:
    """The name of the profile that takes the commands typed in this chat, unless that is this one."""
    profiles = profiles_sharing(context, chat.platform)
    if len(profiles) <= 1:
        return None
    chat = context.routes.heard_as(chat)
    name = max(profiles, key=lambda each: claim_to(each, chat)).profile.name
    if name == context.profile.name:
        return None
    return name
