"""Asks the platforms which chat a target stands for, so that a chat's name and its id count as one.

A look-up runs in a thread of its own, so a platform that is down holds its caller up only for a moment, and only once.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from threading import Lock, Thread

from gateway_bridge.catalog import RECEIVING_PLATFORMS, Catalog, chat_lookup
from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.sending.prepared_message import masked_errors
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.common.masking import Mask, secret_values
from wakeline.model.targets import Target
from wakeline.operations.chat_names import note_heard_as
from wakeline.operations.context import Context

log = logging.getLogger(__name__)
# A name can move to another chat, so an answer is asked for again when it is used after this time.
_ANSWER_SECONDS = 600
_MIN_RETRY_SECONDS = 2
# After this time, a look-up that fails is tried again only when its target is used.
_RETRY_FOR_SECONDS = 3600
_MAX_WAIT_SECONDS = 2


@dataclass
class _Lookup:
    target: Target
    again_at: float = 0
    failing_since: float | None = None


class ChatLookups:
    def __init__(self) -> None:
        self._lock = Lock()
        # By profile, target and the platform's home channel, on which the answer may depend.
        self._lookups: dict[tuple[str, Target, str | None], _Lookup] = {}

    def look_up(self, context: Context, targets: Iterable[Target]) -> None:
        """Looks up the targets whose answer is old. It waits a moment for those that it has never seen."""
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        chats = [target for target in dict.fromkeys(targets) if target.platform in RECEIVING_PLATFORMS]
        awaited = []
        for platform in {chat.platform for chat in chats}:
            due, has_new = self._take_due(context, [chat for chat in chats if chat.platform == platform])
            if due:
                thread = Thread(target=_ask_all, args=(context, due), name="Looking up chats", daemon=True)
                thread.start()
                if has_new:
                    awaited.append(thread)
        for thread in awaited:
            thread.join(max(0, deadline - time.monotonic()))

    def look_up_unchecked(self, context: Context) -> None:
        """Looks up the chats of new wakes, and those whose look-up has failed. Call it every few seconds."""
        names, profile = context.store.chat_names, context.profile.name
        for text in names.unchecked(profile):
            try:
                target = context.routes.resolve(text)[0]
            except BadInput:  # it is looked up at its first use, once its platform is set up
                target = None
            if target and target.platform in RECEIVING_PLATFORMS and str(target) == text:
                self.look_up(context, [target])
            else:
                names.set_checked(profile, text, True)

    def _take_due(self, context: Context, targets: list[Target]) -> tuple[list[_Lookup], bool]:
        """The look-ups of one platform that are to be made now, and whether any is a first one."""
        now = time.monotonic()
        try:
            home = context.profile.credentials.get(f"{targets[0].platform.upper()}_HOME_CHANNEL")
        except BadInput:  # `status` tells of a broken .env
            return [], False
        with self._lock:
            keys = {(context.profile.name, target, home): target for target in targets}
            has_new = not keys.keys() <= self._lookups.keys()
            if has_new:
                self._forget_unused(now)
            lookups = [self._lookups.setdefault(key, _Lookup(target)) for key, target in keys.items()]
            due = [lookup for lookup in lookups if lookup.again_at <= now]
            for lookup in due:
                lookup.again_at = now + _ANSWER_SECONDS
        return due, has_new

    def _forget_unused(self, now: float) -> None:
        self._lookups = {key: each for key, each in self._lookups.items() if now - each.again_at < 86400}


def _ask_all(context: Context, lookups: list[_Lookup]) -> None:
    for lookup in lookups:
        try:
            _ask(context, lookup)
        except StoreUnavailable:
            lookup.again_at = 0


def _ask(context: Context, lookup: _Lookup) -> None:
    target, credentials = lookup.target, context.profile.credentials
    try:
        with masked_errors(target.platform, Mask(secret_values(credentials, presume=False))):
            adapter = Catalog().adapter(target.platform, credentials)
            adapter.target(str(target).partition(":")[2])  # a job's target may be malformed
            chat = chat_lookup(target.platform)(adapter, target.chat)
    except (Refused, TryLater) as error:
        _note_failure(context, lookup, error)
    else:
        lookup.failing_since = None
        note_heard_as(context, target, replace(target, chat=chat))


def _note_failure(context: Context, lookup: _Lookup, error: Refused | TryLater) -> None:
    now = time.monotonic()
    if lookup.failing_since is None:
        lookup.failing_since = now
        if isinstance(error, Refused):
            log.warning("Wakeline cannot tell whether %s has another name or id: %s", lookup.target, error)
    failing_for = now - lookup.failing_since
    lookup.again_at = now + min(max(failing_for, _MIN_RETRY_SECONDS), _ANSWER_SECONDS)
    given_up = failing_for > _RETRY_FOR_SECONDS
    context.store.chat_names.set_checked(context.profile.name, str(lookup.target), given_up)
