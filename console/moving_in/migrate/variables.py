"""Which of a home's variables join a profile's .env."""

import re

from console.moving_in.importers.drafts import says
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.masking import secret_values
from wakeline.operations.context import Context

_OTHER_CHATS = re.compile(r"(WHATSAPP|SIGNAL|MATTERMOST|WEIXIN|QQ|BLUEBUBBLES|SMS|TEAMS|LINE)_\w+")
_OPEN_DOORS = re.compile(r"\w+_ALLOW_ALL_USERS|GATEWAY_ALLOWED_USERS")


def new_variables(source_profile: SourceProfile, context: Context) -> dict[str, str]:
    """Receiving is switched off in the same write that brings a bot, since two programs cannot poll one."""
    profile, platforms = context.profile, context.platforms
    given = {
        n: v
        for n, v in source_profile.env.items()
        if v and re.fullmatch(r"(?!WAKELINE_)[A-Za-z_]\w*", n, re.ASCII)
    }
    new = {name: value for name, value in given.items() if name not in profile.env}
    other = [name for name, value in given.items() if profile.env.get(name, value) != value]
    for platform in platforms.names():
        prefix, switch = f"{platform.upper()}_", f"{platform.upper()}_RECEIVE"
        keys = [
            name
            for name in given
            if name.startswith(prefix) and secret_values({name: "sample"}, presume=False)
        ]
        if any(profile.credentials.get(name, given[name]) != given[name] for name in keys):
            new = {name: value for name, value in new.items() if not name.startswith(prefix)}
            other = [name for name in other if not name.startswith(prefix)]
            source_profile.leave(f"{prefix}*", f"This profile has another {platform} bot, which is kept.")
        elif platform in platforms.heard() and any(name.startswith(prefix) for name in new):
            new.pop(switch, None)
            if platforms.why_unheard(platform, profile.credentials):
                new[switch] = "false"
    if other := [name for name in other if not name.endswith("_RECEIVE")]:
        source_profile.leave(
            ", ".join(other), f"{profile.env_file} has other values for these, which are kept."
        )
    if chats := sorted({m[1].lower() for n in given if (m := _OTHER_CHATS.fullmatch(n)) and says(given[n])}):
        source_profile.leave(f"chats on {', '.join(chats)}", "Wakeline does not speak there.")
    if doors := [name for name in given if _OPEN_DOORS.fullmatch(name) and says(given[name])]:
        source_profile.leave(", ".join(doors), "Wakeline hears only those in <PLATFORM>_ALLOWED_USERS.")
    return new
