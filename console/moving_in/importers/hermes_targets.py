"""Where a Hermes job spoke, as our targets."""

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import group, text, words
from wakeline.model.entries import Entry
from wakeline.model.markers import is_marker


def origin_of(value: object) -> Entry | None:
    origin = {name: text(item) for name, item in group(value).items()}
    if not origin.get("chat_id") or origin.get("platform", "").lower() in ("", "local", "cli", "tui"):
        return None
    # In Discord a thread is a chat of its own.
    thread = origin.get("thread_id") if origin.get("thread_id") != origin["chat_id"] else None
    return {"platform": origin["platform"].lower(), "chat_id": origin["chat_id"], "thread_id": thread or None}


def targets_of(value: object, draft: Draft, home: HermesHome | None) -> object:
    if not isinstance(value, str | list):
        return value or "local"
    if isinstance(value, str) and "://" in value:
        return value
    return [_target(target, draft, home) for target in words(value) if not is_marker(target)] or "local"


def _target(given: str, draft: Draft, home: HermesHome | None) -> str:
    origin, word = draft.entry["origin"], given.lower()
    # The bare name of the platform that a job came from means that chat, and not the home channel.
    if origin and word == origin["platform"]:
        return "origin"
    if not home:
        return given
    platform, _, chat = given.partition(":")
    if chat:
        return f"{platform}:{_chat_named(chat, platform.lower(), home) or chat}"
    topic = text(home.env.get("TELEGRAM_CRON_THREAD_ID"))
    channel = text(home.env.get("TELEGRAM_HOME_CHANNEL") or home.config.get("telegram_home_channel"))
    if topic and channel and word == "telegram":
        return f"telegram:{channel}:{topic}"
    if topic and channel and (word == "all" or (word == "origin" and not origin)):
        draft.warnings.append(
            f"TELEGRAM_CRON_THREAD_ID: not honoured for `{word}`, which means the home channel itself. "
            "`cron update --deliver telegram:CHAT:TOPIC` names the topic."
        )
    return given


def _chat_named(name: str, platform: str, home: HermesHome) -> str | None:
    """Hermes also takes a chat by the name in its directory: `#news`, `Guild/news` or `Alice (dm)`."""
    listed = home.chats.get(platform)
    chats = [
        {k: text(v) for k, v in group(each).items()} for each in (listed if isinstance(listed, list) else ())
    ]
    if any(chat.get("id") == name for chat in chats):
        return name
    wanted = name.strip().lstrip("#").lower().replace("/#", "/")
    for chat in chats:
        own = chat.get("name", "").lstrip("#")
        labels = (own, f"{own} ({chat.get('type')})", f"{chat.get('guild')}/{own}")
        if wanted in map(str.lower, labels):
            return chat.get("id")
    return None
