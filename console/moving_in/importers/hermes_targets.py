"""Translates a Hermes job's `origin` and `deliver` into Wakeline's targets."""

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, list_of, text, words
from wakeline.model.entries import Entry
from wakeline.model.markers import is_marker


def origin_of(value: object) -> Entry | None:
    origin = {name: text(item) for name, item in fields_of(value).items()}
    if not origin.get("chat_id") or origin.get("platform", "").lower() in ("", "local", "cli", "tui"):
        return None
    thread = origin.get("thread_id") or None
    if thread == origin["chat_id"]:  # in Discord a thread is a chat of its own
        thread = None
    return {"platform": origin["platform"].lower(), "chat_id": origin["chat_id"], "thread_id": thread}


def targets_of(value: object, draft: Draft, home: HermesHome | None) -> object:
    if not isinstance(value, str | list):
        return value or "local"
    if isinstance(value, str) and "://" in value:
        return value
    return [_target(target, draft, home) for target in words(value) if not is_marker(target)] or "local"


def _target(given: str, draft: Draft, home: HermesHome | None) -> str:
    origin = draft.entry["origin"]
    # The bare name of the platform that a job came from means that chat, and not the home channel.
    if origin and given.lower() == origin["platform"]:
        return "origin"
    if not home:
        return given
    platform, _, chat = given.partition(":")
    if chat:
        return f"{platform}:{_chat_named(chat, platform.lower(), home) or chat}"
    return _with_cron_topic(given, draft, home)


def _with_cron_topic(given: str, draft: Draft, home: HermesHome) -> str:
    """With TELEGRAM_CRON_THREAD_ID, Hermes sends what is meant for the home channel to that topic of it."""
    word = given.lower()
    topic = text(home.env.get("TELEGRAM_CRON_THREAD_ID"))
    channel = text(home.env.get("TELEGRAM_HOME_CHANNEL") or home.config.get("telegram_home_channel"))
    if not topic or not channel:
        return given
    if word == "telegram":
        return f"telegram:{channel}:{topic}"
    if word == "all" or (word == "origin" and not draft.entry["origin"]):
        draft.warnings.append(
            f"TELEGRAM_CRON_THREAD_ID: not honoured for `{word}`, which means the home channel itself. "
            "`cron update --deliver telegram:CHAT:TOPIC` names the topic."
        )
    return given


def _chat_named(name: str, platform: str, home: HermesHome) -> str | None:
    """The id of a chat that a job names as `#news`, `Guild/news` or `Alice (dm)`, from Hermes's directory."""
    chats = []
    for each in list_of(home.chats.get(platform)):
        chats.append({key: text(value) for key, value in fields_of(each).items()})
    if any(chat.get("id") == name for chat in chats):
        return name
    wanted = name.strip().lstrip("#").lower().replace("/#", "/")
    for chat in chats:
        own = chat.get("name", "").lstrip("#")
        labels = (own, f"{own} ({chat.get('type')})", f"{chat.get('guild')}/{own}")
        if wanted in map(str.lower, labels):
            return chat.get("id")
    return None
