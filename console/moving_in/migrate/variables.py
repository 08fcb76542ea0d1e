"""Decides which of the other program's variables are added to a profile's .env. Existing ones are kept."""

import re

from console.moving_in.importers.drafts import is_set
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.masking import secret_values
from wakeline.config.home import Profile
from wakeline.operations.context import Context

_VALID_NAME = re.compile(r"(?!WAKELINE_)[A-Za-z_]\w*", re.ASCII)
_UNSUPPORTED_CHATS = re.compile(r"(WHATSAPP|SIGNAL|MATTERMOST|WEIXIN|QQ|BLUEBUBBLES|SMS|TEAMS|LINE)_\w+")
_UNSUPPORTED_ALLOW_LISTS = re.compile(r"\w+_ALLOW_ALL_USERS|GATEWAY_ALLOWED_USERS")


def new_variables(source_profile: SourceProfile, context: Context) -> dict[str, str]:
    """The variables to add. Those that cannot be added are reported as left behind."""
    profile = context.profile
    given = {
        name: value for name, value in source_profile.env.items() if value and _VALID_NAME.fullmatch(name)
    }
    usable = dict(given)
    for platform in context.platforms.names():
        prefix = f"{platform.upper()}_"
        if _has_another_bot(profile, prefix, given):
            usable = {name: value for name, value in usable.items() if not name.startswith(prefix)}
            source_profile.leave(f"{prefix}*", f"This profile has another {platform} bot, which is kept.")
    new = {name: value for name, value in usable.items() if name not in profile.env}
    _switch_receiving_off(new, context)
    _report_conflicts(source_profile, profile, usable)
    _report_unsupported(source_profile, given)
    return new


def _has_another_bot(profile: Profile, prefix: str, given: dict[str, str]) -> bool:
    """Whether the profile already has a different secret for the platform whose variables start with `prefix`."""
    for name, value in given.items():
        is_secret = name.startswith(prefix) and secret_values({name: "sample"}, presume=False)
        if is_secret and profile.credentials.get(name, value) != value:
            return True
    return False


def _switch_receiving_off(new: dict[str, str], context: Context) -> None:
    """Adds <PLATFORM>_RECEIVE=false for each new bot. The other program still polls it, and only one program may."""
    platforms = context.platforms
    for platform in platforms.names():
        prefix = f"{platform.upper()}_"
        if platform in platforms.receiving_names() and any(name.startswith(prefix) for name in new):
            new.pop(f"{prefix}RECEIVE", None)
            # A profile that receives on this platform already goes on doing so.
            if platforms.why_not_receiving(platform, context.profile.credentials):
                new[f"{prefix}RECEIVE"] = "false"


def _report_conflicts(source_profile: SourceProfile, profile: Profile, variables: dict[str, str]) -> None:
    names = [
        name
        for name, value in variables.items()
        if profile.env.get(name, value) != value and not name.endswith("_RECEIVE")
    ]
    if names:
        source_profile.leave(
            ", ".join(names), f"{profile.env_file} has other values for these, which are kept."
        )


def _report_unsupported(source_profile: SourceProfile, given: dict[str, str]) -> None:
    names = [name for name, value in given.items() if is_set(value)]
    matches = [_UNSUPPORTED_CHATS.fullmatch(name) for name in names]
    chats = sorted({match[1].lower() for match in matches if match})
    if chats and "HERMES_API_URL" not in given:
        source_profile.leave(f"chats on {', '.join(chats)}", "Wakeline speaks there only with --keep-agent.")
    allow_lists = [name for name in names if _UNSUPPORTED_ALLOW_LISTS.fullmatch(name)]
    if allow_lists:
        source_profile.leave(", ".join(allow_lists), "Wakeline hears only those in <PLATFORM>_ALLOWED_USERS.")
