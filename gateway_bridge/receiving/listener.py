"""Runs one bot's receiver for one profile, for as long as this bridge holds the bot's lease."""

import logging
import time
from contextlib import suppress
from threading import Event, Thread

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.receiver import BaseReceiver, Incoming, Press, Quote, allowed_users
from gateway_bridge.receiving.presses import take_press
from gateway_bridge.sending.pace import backoff
from gateway_bridge.sending.prepared_message import masked_errors
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask, secret_values
from wakeline.model.buttons import PressResult
from wakeline.model.message_extras import MessageExtras
from wakeline.model.messages import Notice, digest
from wakeline.model.slash_names import OUR_OWN, command_name
from wakeline.model.targets import Target
from wakeline.operations.context import Context
from wakeline.operations.incoming import receive_message
from wakeline.runtime.service import ServiceRuntime, Stopped

log = logging.getLogger(__name__)
_REFUSED_PAUSE_SECONDS = 60
# An outage shorter than this is not worth a message.
_REPORT_AFTER_SECONDS = 600
_MAX_STRANGERS = 1000


class Listener:
    """Keeps a receiver running in a thread. It is also that receiver's `Inbox`, and applies the allow-list."""

    def __init__(
        self, context: Context, name: str, receiver: BaseReceiver, service_runtime: ServiceRuntime
    ) -> None:
        self.receiver = receiver
        self.bot = digest(name, receiver.bot)
        self.holder = f"{service_runtime.id}/{context.profile.name}"
        self.trouble: str | None = None  # why it cannot receive just now, for `status`
        self._context = context
        self._name = name
        self._service_runtime = service_runtime
        self._chats = service_runtime.store.chats
        self._stop = Event()
        self._thread: Thread | None = None
        self._failing_since: float | None = None
        self._strangers: set[str] = set()

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self) -> None:
        if not self.running:
            self._stop = Event()
            self._thread = Thread(target=self._listen, name=f"Receiving {self._name}", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def _listen(self) -> None:
        mask = Mask(secret_values(self.receiver.credentials, presume=False))
        while not self._stop.is_set():
            pause = 1.0
            try:
                with masked_errors(self._name, mask), suppress(Stopped):
                    self.receiver.run(self, self._stop)
            except (TryLater, Refused) as error:
                with self._service_runtime.log_errors("Reporting a receiver's trouble"):
                    pause = self._report_failure(error)
            self._stop.wait(pause)

    def _report_failure(self, error: TryLater | Refused) -> float:
        """Logs the failure, and announces it if it will not pass or has lasted. Returns the seconds to wait."""
        self._failing_since = self._failing_since or time.monotonic()
        failing_for = time.monotonic() - self._failing_since
        trouble = f"Wakeline cannot receive from {self._name}: {error}"
        if trouble != self.trouble:
            log.warning("%s", trouble)
            self.trouble = trouble
        if isinstance(error, Refused) or failing_for > _REPORT_AFTER_SECONDS:
            self._service_runtime.store.events.announce(
                self._context.profile.name, Notice(text=trouble, topic=self.bot)
            )
        if isinstance(error, Refused):
            return _REFUSED_PAUSE_SECONDS
        return backoff(failing_for, error.after)

    def connected(self) -> None:
        if self.trouble:
            log.info("Wakeline receives from %s again.", self._name)
        self.trouble = self._failing_since = None

    def message(self, incoming: Incoming) -> None:
        if not self._allowed(incoming.sender):
            self._log_stranger(incoming)
            return
        chat = incoming.chat
        wants_reply = incoming.addressed or command_name(incoming.text) in OUR_OWN or self._is_home(chat)
        self._service_runtime.retry_until_available(
            lambda: receive_message(
                self._context,
                chat,
                incoming.id,
                incoming.sender_name,
                incoming.text,
                str(chat) if wants_reply else None,
                reply_context=incoming.reply_context,
                extras=self._extras(incoming),
                is_edit=incoming.is_edit,
            )
        )

    def press(self, press: Press) -> PressResult:
        return self._service_runtime.retry_until_available(
            lambda: take_press(self._context, self._name, press)
        )

    def _extras(self, incoming: Incoming) -> MessageExtras:
        """The files of the message that it replies to come too, unless a stranger sent those."""
        quote, files = incoming.quote or Quote(""), incoming.files
        if self._allowed(quote.sender):
            files += tuple(
                file.model_copy(update={"is_quoted": True, "is_voice": False}) for file in quote.files
            )
        quoted_text = " ".join([quote.text, *(file.label for file in quote.files)])
        return MessageExtras(files=files, quote=quoted_text, problem=incoming.problem)

    def typing(self, chat: Target, sender: str) -> None:
        if self._allowed(sender):
            self._service_runtime.retry_until_available(
                lambda: self._chats.typing(self._context.profile.name, chat)
            )

    def cursors(self) -> dict[str, str]:
        return self._service_runtime.retry_until_available(lambda: self._chats.cursors(self.bot))

    def save_cursor(self, name: str, value: str) -> None:
        self._service_runtime.retry_until_available(
            lambda: self._chats.save_cursor(self.bot, self.holder, name, value)
        )

    def _allowed(self, sender: str) -> bool:
        return sender in allowed_users(self._name, self._context.profile.credentials)

    def _is_home(self, chat: Target) -> bool:
        try:
            (home,) = self._context.routes.resolve(self._name)
        except BadInput:
            return False
        home = self._service_runtime.retry_until_available(lambda: self._context.routes.heard_as(home))
        return home.chat == chat.chat and home.thread in ("", chat.thread)

    def _log_stranger(self, incoming: Incoming) -> None:
        """Logs a sender who is not on the allow-list, once."""
        if incoming.sender not in self._strangers and len(self._strangers) < _MAX_STRANGERS:
            self._strangers.add(incoming.sender)
            log.warning(
                "Ignored a message from %r (%r). To let them use Wakeline, add that id to %s_ALLOWED_USERS in %s.",
                incoming.sender[:200],
                incoming.sender_name[:100],
                self._name.upper(),
                self._context.profile.env_file,
            )
