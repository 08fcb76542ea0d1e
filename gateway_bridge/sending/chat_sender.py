"""Sends one chat's messages in order, for as long as it holds the chat's lease."""

import logging
from collections.abc import Callable
from threading import Event

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding import wording
from gateway_bridge.deciding.target_resolver import TargetResolver
from gateway_bridge.platform import Accepted, Refused, TryLater
from gateway_bridge.sending.button_messages import prepare
from gateway_bridge.sending.digest_text import digest_content
from gateway_bridge.sending.pace import aside_pause, backoff, rate_pause
from gateway_bridge.sending.prepared_message import PreparedMessage
from wakeline.common.durations import format_duration
from wakeline.common.errors import StoreUnavailable
from wakeline.model.messages import Content, Message, MessageFile, Notice, digest
from wakeline.model.targets import shown_target
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.outbox import ChatLease, PendingSend

log = logging.getLogger(__name__)
# When a message has failed this often, a later one is tried. That shows whether the chat or the message is at fault.
_TRIES_ALONE = 3

# Stores how a send went. It is kept apart from the send, so that it can be repeated if Redis is away.
_StoreOutcome = Callable[[], None]


def _content(message: Message) -> Content:
    """What to send. If the alerts or recoveries of several jobs were grouped, its text lists them all."""
    if message.sections:
        return digest_content(message)
    content = message.content
    if content.group is None or len(message.members) == 1:
        return content
    text = wording.group(content.group, message.members, message.profile)
    run_ids = tuple(member.run_id for member in message.members if member.run_id)
    return content.model_copy(update={"text": text, "run_ids": run_ids})


def _with_link(content: Content, message: Message, dashboard_url: str | None) -> Content:
    if content.group != "alert" or not dashboard_url:
        return content
    link = wording.alert_link(dashboard_url, message.members, message.profile)
    return content.model_copy(update={"text": f"{content.text}\n{link}"})


class ChatSender:
    def __init__(
        self,
        context: Context,
        catalog: Catalog,
        service_runtime: ServiceRuntime,
        lease: ChatLease,
        give_up: Event,
    ) -> None:
        self._context = context
        self._catalog = catalog
        self._service_runtime = service_runtime
        self._outbox = service_runtime.store.outbox
        self._lease = lease
        self._give_up = give_up

    def work(self) -> None:
        """Sends until the chat has nothing due, or the bridge stops."""
        runtime = self._service_runtime
        while True:
            pending = runtime.retry_until_available(
                lambda: self._outbox.begin(self._lease, leave=runtime.stop.is_set())
            )
            if not pending:
                return
            store_outcome = self._send(pending)
            # Storing the outcome is retried, because without it the message would go out twice.
            runtime.retry_until_available(store_outcome, self._give_up)

    def _send(self, pending: PendingSend) -> _StoreOutcome:
        """Sends the message's first unsent part."""
        message = pending.message
        prepared: PreparedMessage | None = None

        def pause() -> float:
            if prepared is None:
                return 0
            rates = prepared.platform.rates(prepared.content.target)
            return rate_pause(rates, pending.recent_sends, pending.now)

        try:
            content = _with_link(_content(message), message, self._context.profile.dashboard_url)
            prepared = prepare(self._context, self._catalog, message, content)
            accepted = Accepted()
            files: tuple[MessageFile, ...] = ()
            if message.parts_sent < len(prepared.parts):
                accepted = prepared.send(message.parts_sent)
                files = prepared.files_in(message.parts_sent)
        except TryLater as error:
            return self._delayed(pending, error, pause())
        except StoreUnavailable as error:
            return self._delayed(pending, TryLater(error.cause, unreached=True), pause())
        except Refused as error:
            return self._dead(message, str(error), pause())
        except Exception as error:  # a message that cannot be prepared must not block its chat
            log.exception("Message %s cannot be prepared.", message.content.id)
            return self._dead(message, f"the bridge hit a {type(error).__name__}; its log has the cause", 0)

        wait = pause()
        if accepted.wait > 0:
            wait = max(wait, backoff(0, accepted.wait))
        parts = message.parts_sent + 1
        last = parts >= len(prepared.parts)
        # While the platform remembers the part's key, it drops a repeat, so the part has arrived only once.
        key_life = prepared.platform.key_life(prepared.content.target)
        once = (pending.now - pending.first_try).total_seconds() < key_life
        return lambda: self._outbox.sent(
            self._lease,
            prepared.content,
            parts=parts,
            last=last,
            once=once,
            pause=wait,
            platform_id=accepted.message_id,
            files=files,
        )

    def _delayed(self, pending: PendingSend, error: TryLater, pause: float) -> _StoreOutcome:
        """After a temporary failure, the message waits, is set aside, or is dead if its time has run out."""
        message = pending.message
        # A wait that the platform names, or a failure to connect, holds for every message of the chat.
        may_be_the_message = error.after is None and not error.unreached
        if message.overtaken_at and may_be_the_message:
            aside_for = (pending.now - message.overtaken_at).total_seconds()
            return self._set_aside(message, error, aside_for, pause)
        failing_for = (pending.now - (pending.failing_since or pending.now)).total_seconds()
        waited = (pending.now - (message.waiting_since or pending.now)).total_seconds()
        patience = self._context.profile.usable_settings.delivery.retry_for
        # Both the chat's failure and the message's wait must last `retry_for`. So a message that only waited for a
        # bridge to start, or that is new in a failing chat, still gets its full time.
        if min(failing_for, waited) >= patience:
            return self._dead(message, f"{error.cause}, still after {format_duration(patience)}", pause)
        if pending.failing_since is None:
            log.warning("%s: %s. Trying again.", shown_target(str(message.content.target)), error.cause)
        wait = max(pause, backoff(failing_for, error.after))
        failures = message.tries - message.parts_sent + 1
        turn_pause = None
        if may_be_the_message and failures >= _TRIES_ALONE:
            turn_pause = pause  # a later message may be tried after this pause
        return lambda: self._outbox.delay(
            self._lease,
            message.content.id,
            error.cause,
            unsure=error.unsure,
            pause=wait,
            turn_pause=turn_pause,
        )

    def _set_aside(self, message: Message, error: TryLater, aside_for: float, pause: float) -> _StoreOutcome:
        """If a message fails while later ones arrive, this moves it out of the chat's queue, to be retried alone."""
        content, shown = message.content, shown_target(str(message.content.target))
        patience = self._context.profile.usable_settings.delivery.retry_for
        if aside_for >= patience:
            reason = f"{error.cause}, still after {format_duration(patience)}, while later messages arrived"
            return self._dead(message, reason, pause, chat_works=True)
        notice = None
        if not message.was_set_aside:
            log.warning("Message %s to %s is set aside: %s", content.id, shown, error.cause)
            text = wording.set_aside(
                shown, content.job_id, error.cause, format_duration(patience), content.id, message.profile
            )
            topic = f"aside:{digest(content.target, content.job_id)}"
            notice = Notice(text=text, topic=topic, fallback=content.target)
        return lambda: self._outbox.set_aside(
            self._lease,
            content.id,
            f"{error.cause} while later messages arrive; set aside",
            notice,
            unsure=error.unsure,
            pause=pause,
            seconds=min(aside_pause(aside_for), patience - aside_for),
        )

    def _dead(self, message: Message, reason: str, pause: float, chat_works: bool = False) -> _StoreOutcome:
        """Gives a message up, and reports that. The report goes to the same chat only if `chat_works`."""
        content, shown = message.content, shown_target(str(message.content.target))
        log.error("Message %s to %s is dead: %s", content.id, shown, reason)
        text = wording.undeliverable(shown, content.job_id, reason, content.id, message.profile)
        topic = f"dead:{digest(content.target)}"
        if chat_works:
            notice = Notice(text=text, topic=topic, fallback=content.target)
        else:
            notice = Notice(text=text, topic=topic, avoid=str(content.target))
        other_chats = [target for target in TargetResolver(self._context).home if target != content.target]
        reported_elsewhere = bool(content.job_id and other_chats)
        unreported = not chat_works and not reported_elsewhere
        # A message with no job may itself be such a report, so its death is not reported in turn.
        report = notice if content.job_id else None
        return lambda: self._outbox.give_up(
            self._lease, content.id, reason, report, pause, unreported=unreported
        )
