"""Which profile answers, when several have the same bot."""

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiver import Incoming
from gateway_bridge.receiving.listener import Listener
from gateway_bridge.receiving.listeners import Listeners
from tests.gateway_bridge.platforms import telegram
from wakeline.model.chats import NO_REPLY, ReplyContext
from wakeline.model.messages import digest
from wakeline.model.targets import Target
from wakeline.store.keys import key

FORUM, PERSON = Target("telegram", telegram.FORUM), Target("telegram", telegram.PERSON)


class Bot:
    def __init__(self, rig, server):
        self.rig, self.server, self.count = rig, server, 0
        self.listeners = Listeners(rig.home, Catalog(), rig.service_runtime)

    def profile(self, name, **variables):
        variables = {f"TELEGRAM_{name}": value for name, value in ({"ALLOWED_USERS": 7} | variables).items()}
        profile = self.rig.home.profile(name)
        profile.root.mkdir(parents=True, exist_ok=True)
        lines = [f"{name}={value}\n" for name, value in (self.server.credentials | variables).items()]
        profile.env_file.write_text("".join(lines))
        return profile

    def answers(self, chat, sender="7", addressed=True, reply_context=NO_REPLY, holder="default"):
        """The profiles that take a turn for a new message, which the holder's listener receives."""
        self.listeners.refresh()
        self.count += 1
        text = f"message {self.count}"
        incoming = Incoming(text, chat, sender, "Ada", text, addressed, reply_context)
        self.listeners._listeners[holder, "telegram"].message(incoming)
        runs = [run for name in self.rig.store.jobs.profiles() for run in self.rig.store.runs.newest(name)]
        return [run.profile for run in runs if run.job.prompt == text]


@pytest.fixture
def bot(rig, monkeypatch):
    monkeypatch.setattr(Listener, "start", lambda _: None)
    with telegram.Telegram(lambda: rig.now.timestamp()) as server:
        bot = Bot(rig, server)
        bot.profile("default", HOME_CHANNEL=telegram.PERSON)
        yield bot


@pytest.mark.parametrize("holder", ["default", "work"])
@pytest.mark.parametrize("home", [telegram.FORUM, "@forum"])
def test_a_chat_is_answered_by_the_profile_whose_home_channel_it_is(bot, holder, home):
    bot.profile("work", HOME_CHANNEL=home)
    assert bot.answers(FORUM, addressed=False, holder=holder) == ["work"]
    assert bot.answers(Target("telegram", telegram.FORUM, "43"), holder=holder) == ["work"]
    assert bot.answers(PERSON, holder=holder) == ["default"]
    assert bot.answers(Target("telegram", "-9"), holder=holder) == ["default"]


def test_a_topic_that_is_a_home_channel_comes_before_its_group(bot):
    bot.profile("group", HOME_CHANNEL=telegram.FORUM)
    bot.profile("topic").config_file.write_text(f"delivery: {{home: 'telegram:{telegram.FORUM}:43'}}")
    assert bot.answers(Target("telegram", telegram.FORUM, "43")) == ["topic"]
    assert bot.answers(FORUM) == ["group"]


def test_the_answering_profile_decides_who_is_allowed(bot):
    bot.profile("work", HOME_CHANNEL=telegram.FORUM, ALLOWED_USERS=8)
    assert [bot.answers(FORUM, sender) for sender in "78"] == [[], ["work"]]
    assert bot.answers(PERSON, "8") == []


def test_a_profile_with_another_bot_has_no_say(bot):
    bot.profile("work", HOME_CHANNEL=telegram.FORUM, BOT_TOKEN="99:another-token")
    assert bot.answers(FORUM) == ["default"]


def test_in_a_chat_that_two_profiles_share_a_reply_goes_to_the_one_that_wrote(rig, bot):
    bot.profile("work", HOME_CHANNEL=telegram.PERSON)
    rig.redis.set(key("sent", "work", digest("telegram", "777/5")), "{}")
    assert bot.answers(PERSON, reply_context=ReplyContext("777/5")) == ["work"]
    assert bot.answers(PERSON) == ["default"]


def test_no_other_profile_stands_in_for_one_that_does_not_receive(rig, bot):
    bot.profile("work", HOME_CHANNEL=telegram.FORUM, RECEIVE="false")
    assert bot.answers(FORUM) == bot.answers(FORUM) == []
    rig.bridge(), rig.bridge(after=60)
    (said,) = bot.server.seen(topic=0)
    assert "profile work, which does not receive" in said.text and "TELEGRAM_RECEIVE=true" in said.text


def test_a_lone_profile_knows_its_home_channel_by_name(bot):
    bot.profile("default", HOME_CHANNEL="@forum")
    assert bot.answers(FORUM, addressed=False) == ["default"]
