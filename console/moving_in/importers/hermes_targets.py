"""Translates a Hermes job's `origin` and `deliver` into Wakeline's targets."""

from dataclasses import dataclass

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, list_of, text, words
from wakeline.config.home import Profile
from wakeline.model.entries import Entry
from wakeline.model.markers import is_marker

BOT_CHAT = "bot-chat"
# Up to this version, the bare name of the platform that a job came from means that chat. Later it is the home channel.
_LAST_WITH_ORIGIN = (0, 19, 0)
_ITS_CONFIG_VERSION = 33
_LATER_FIELDS = {"monitor_url", "monitor_script", "monitor_state", "failure_deliver"}


def origin_of(value: object) -> Entry | None:
    origin = {name: text(item) for name, item in fields_of(value).items()}
    if not origin.get("chat_id") or origin.get("platform", "").lower() in ("", "local", "cli", "tui"):
        return None
    thread = origin.get("thread_id") or None
    if thread == origin["chat_id"]:  # in Discord a thread is a chat of its own
        thread = None
    return {"platform": origin["platform"].lower(), "chat_id": origin["chat_id"], "thread_id": thread}


def prefers_home_channel(home: HermesHome | None, values: list[object]) -> bool | None:
    """Whether this Hermes sends `deliver: telegram` to the home channel, for a job that came from Telegram too.

    None if neither its installation nor its files tell.
    """
    if home and home.version:
        return home.version > _LAST_WITH_ORIGIN
    if any(isinstance(value, dict) and value.keys() & _LATER_FIELDS for value in values):
        return True
    written_by = text(home.config.get("_config_version")) if home else ""
    if written_by.isdecimal() and int(written_by[:9]) > _ITS_CONFIG_VERSION:
        return True
    return None


@dataclass(frozen=True)
class HermesTargets:
    profile: Profile
    home: HermesHome | None
    prefers_home: bool | None

    def of(self, value: object, draft: Draft) -> object:
        if not isinstance(value, str | list):
            return value or "local"
        if isinstance(value, str) and "://" in value:
            return value
        given = [word for word in words(value) if not is_marker(word) and not is_bot_chat(word)]
        return [self._target(word, draft) for word in given] or "local"

    def _target(self, given: str, draft: Draft) -> str:
        origin = draft.entry["origin"]
        if origin and given.lower() == origin["platform"] and self._means_origin(origin, draft):
            return "origin"
        if not self.home:
            return given
        platform, _, chat = given.partition(":")
        if chat:
            return f"{platform}:{_chat_named(chat, platform.lower(), self.home) or chat}"
        return _with_cron_topic(given, draft, self.home)

    def _means_origin(self, origin: Entry, draft: Draft) -> bool:
        """Whether the bare name of the platform that a job came from means that chat."""
        platform = origin["platform"]
        if self.home:
            chat, thread = self.home.home_channel(platform)
            if platform == "telegram":
                thread = text(self.home.env.get("TELEGRAM_CRON_THREAD_ID")) or thread
        else:
            chat, thread = self.profile.env.get(f"{platform.upper()}_HOME_CHANNEL", ""), ""
        if not chat:
            return True
        if self.prefers_home is None and (chat, thread or None) != (origin["chat_id"], origin["thread_id"]):
            draft.hold(
                f"deliver: which chat is `{platform[:60]}`? Hermes 0.19 sent it to the chat that the job was made in, "
                "and later versions to the home channel. Here it is the former, unless you run "
                f"`cron update JOB --deliver {platform[:60]}`."
            )
        return not self.prefers_home


def is_bot_chat(target: str) -> bool:
    return target.lower().partition(":")[0] == BOT_CHAT


def _with_cron_topic(given: str, draft: Draft, home: HermesHome) -> str:
    """With TELEGRAM_CRON_THREAD_ID, Hermes sends what is meant for the home channel to that topic of it."""
    word = given.lower()
    topic = text(home.env.get("TELEGRAM_CRON_THREAD_ID"))
    channel = home.home_channel("telegram")[0]
    if not topic or not channel:
        return given
    if word == "telegram":
        return f"telegram:{channel}:{topic}"
    if word == "all" or (word == "origin" and not draft.entry["origin"]):
        draft.warnings.append(
            f"TELEGRAM_CRON_THREAD_ID: not honoured for `{word}`, which means the home channel itself. "
            "`cron update JOB --deliver telegram:CHAT:TOPIC` names the topic."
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
