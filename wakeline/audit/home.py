"""The auditor's checks that concern no single job: stuck or dead messages, unread results, and outdated machines."""

from collections.abc import Iterator

from wakeline.audit.facts import Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import command, length, sentence
from wakeline.model.messages import digest
from wakeline.model.targets import shown_target


def check_messages(situation: Situation) -> Iterator[Finding]:
    """Finds each chat to which no message has left within the grace, although one is waiting."""
    for message in situation.home.messages:
        # A long wait is no finding while the chat keeps taking the messages ahead of this one.
        since = message.free_since
        if message.is_in_line:
            since = max(since, message.failing_since or message.last_try or since)
        if not situation.is_past_grace(since):
            continue
        target = shown_target(str(message.target))
        what = f"messages to {target} have not left for {length(situation.now - since)}"
        if message.failing_since and message.reason:
            what += f": {message.reason}"
        see, retry = command(situation, "outbox list"), command(situation, f"outbox retry {message.id}")
        cause = Cause(
            f"chat:{digest(message.target.platform, message.target.chat)}",
            f"See {see}. To try now, run {retry}.",
            f"no message to {target} is stuck any more.",
        )
        yield Finding("messages", sentence(what), cause, since=since, chat=message.target)


def check_results(situation: Situation) -> Iterator[Finding]:
    """Finds that results and notices wait in the stream, and no bridge decides about them."""
    since = situation.home.undecided_since
    if since and situation.is_past_grace(since):
        what = f"No result or alert has become a message for {length(situation.now - since)}."
        fix = "No bridge is reading them. See the bridge's log, and restart it."
        cause = Cause("idle-bridge", fix, "results and alerts are sent again.")
        yield Finding("messages", what, cause, since=since)


def check_refusals(situation: Situation) -> Iterator[Finding]:
    """Finds dead messages that could not be reported to any other chat. It may be that no alert can arrive at all."""
    for message in situation.home.unreported:
        target = shown_target(str(message.target))
        retry, drop = (command(situation, f"outbox {verb} {message.id}") for verb in ("retry", "drop"))
        cause = Cause(
            f"refused:{digest(message.target.platform, message.target.chat)}",
            f"Mend that and run {retry}, or run {drop}.",
            f"{target} no longer refuses messages.",
        )
        what = sentence(f"a message could not be sent to {target}: {message.reason}")
        yield Finding("messages", what, cause, since=message.died_at, chat=message.target)


def check_versions(situation: Situation) -> Iterator[Finding]:
    """Finds the services that stopped when the store was migrated, and have not come back upgraded."""
    for role, since in sorted(situation.home.outdated.items()):
        machine, _, kind = role.partition("/")
        fix = (
            f"Upgrade Wakeline on {machine}, and start it again. "
            f"If that machine is gone for good, run `wakeline worker revoke {machine}`."
        )
        cause = Cause(f"outdated:{machine}", fix, f"{machine} no longer waits for an upgrade.")
        what = f"The {kind} on {machine} has stopped, because it is too old for the upgraded store."
        # An owner who is upgrading one machine after another needs no message, so this waits a while.
        yield Finding("outdated", what, cause, since=since, confirm=situation.grace / 4)
