"""Chooses the profile that answers a chat, when several profiles have the same bot.

Only one listener can receive for a bot. So it hands each message to the listener of the profile that is to answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gateway_bridge.bot_profiles import claim_to, home_channels
from gateway_bridge.chat_lookups import ChatLookups
from gateway_bridge.receiver import BaseReceiver, Incoming
from gateway_bridge.receiving.listener import Listener
from wakeline.model.chats import NO_REPLY, ReplyContext
from wakeline.model.messages import Notice
from wakeline.model.slash_names import OUR_OWN, command_name
from wakeline.model.targets import Target
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime


@dataclass(frozen=True)
class BotProfile:
    """A profile that has the bot. It has either a listener, or a reason why it does not receive."""

    context: Context
    listener: Listener | None
    why_not: str | None = None


class SharingListener(Listener):
    """A listener that passes on what belongs to another profile."""

    def __init__(
        self,
        context: Context,
        name: str,
        receiver: BaseReceiver,
        service_runtime: ServiceRuntime,
        profiles_with_bot: Callable[[str], Sequence[BotProfile]],
    ) -> None:
        super().__init__(context, name, receiver, service_runtime)
        self._profiles_with_bot = profiles_with_bot
        self._lookups = ChatLookups()

    def message(self, incoming: Incoming) -> None:
        owner, chat = self.owner_of(incoming.chat, incoming.reply_context)
        if owner.listener:
            problem = incoming.problem or self._service_runtime.retry_until_available(
                lambda: self._why_misdirected(owner, incoming)
            )
            Listener.message(owner.listener, replace(incoming, chat=chat, problem=problem))
        elif self._allowed(incoming.sender) and (
            incoming.addressed or command_name(incoming.text) in OUR_OWN
        ):
            self._say_nobody_answers(owner, chat)

    def typing(self, chat: Target, sender: str) -> None:
        owner, chat = self.owner_of(chat)
        if owner.listener:
            Listener.typing(owner.listener, chat, sender)

    def owner_of(self, chat: Target, reply_context: ReplyContext = NO_REPLY) -> tuple[BotProfile, Target]:
        """The profile that answers in this chat, and the chat as that profile spells it."""
        return self._service_runtime.retry_until_available(lambda: self._choose(chat, reply_context))

    def _choose(self, chat: Target, reply_context: ReplyContext) -> tuple[BotProfile, Target]:
        profiles = self._profiles_with_bot(self.bot)
        if len(profiles) <= 1:
            self._lookups.look_up(self._context, home_channels(self._context, self._name))
            return BotProfile(self._context, self), chat
        # Of several with the same rank, `max` takes the first. The default profile is listed first.
        owner = max(profiles, key=lambda profile: self._rank(profile, chat, reply_context))
        return owner, owner.context.routes.heard_as(chat)

    def _rank(self, profile: BotProfile, chat: Target, reply_context: ReplyContext) -> tuple[bool, ...]:
        """How good a profile's claim to a message is. The earlier items count for more."""
        context = profile.context
        self._lookups.look_up(context, [chat, *home_channels(context, self._name)])
        return *claim_to(context, chat), self._has_sent(profile, reply_context)

    def _has_sent(self, profile: BotProfile, reply_context: ReplyContext) -> bool:
        """Whether the profile wrote the message that is replied to."""
        answered = reply_context.replies_to or reply_context.thread_start
        return bool(answered and self._chats.sent_message(profile.context.profile.name, self._name, answered))

    def _why_misdirected(self, owner: BotProfile, incoming: Incoming) -> str:
        """A command in reply to another profile's message would act on the wrong profile's job of the same name."""
        if command_name(incoming.text) not in OUR_OWN or not incoming.reply_context.replies_to:
            return ""
        for other in self._profiles_with_bot(self.bot):
            writer, answerer = other.context.profile.name, owner.context.profile.name
            if writer != answerer and self._has_sent(other, incoming.reply_context):
                return (
                    f"That message is from profile {writer}, but this chat belongs to profile {answerer}, so "
                    f"nothing was done. Use the message's buttons, or write in the home channel of {writer}."
                )
        return ""

    def _say_nobody_answers(self, owner: BotProfile, chat: Target) -> None:
        profile = owner.context.profile.name
        text = f"This chat is the home channel of profile {profile}, which does not receive messages."
        text += f" {owner.why_not or 'Its settings have just changed, so write again.'}"
        notice = Notice(text=text, topic="not-receiving", only_to=chat)
        self._service_runtime.retry_until_available(
            lambda: self._service_runtime.store.events.announce(profile, notice)
        )
