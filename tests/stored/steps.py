"""The steps that history.py, unfinished.py and the tests of the stored files share."""

import hmac

from gateway_bridge.catalog import Catalog
from gateway_bridge.sending.button_messages import prepare
from tests.stored.home import CHAT, HOOK_SECRET
from wakeline.operations.hook_intake import HookIntake

HOOK_BODY = b'{"ref": "main"}'


def ticket_of(rig, job_id):
    """Takes the job's newest ticket out of the broker."""
    rig.tick()
    job_ids = [ticket.job_id for ticket in rig.broker]
    return rig.pop(-1 - job_ids[::-1].index(job_id))


def start(rig, job_id):
    rig.by_hand(job_id)
    return rig.claim(ticket_of(rig, job_id))


def deliver(rig):
    """Plays the bridge. The end of a webhook's address says how its messages fare."""
    while rig.reader.read() != "none":
        pass
    outbox = rig.store.outbox
    for lease in outbox.take_chats(100)[0]:
        while turn := outbox.begin(lease):
            content = turn.message.content
            if content.target.chat.endswith("dead"):
                outbox.give_up(lease, content.id, "HTTP 404", None, 0, unreported=True)
            elif content.target.chat.endswith("delayed"):
                outbox.delay(lease, content.id, "HTTP 502", unsure=True, pause=3600)
            else:
                _send(rig, lease, turn.message)


def _send(rig, lease, message):
    content, platform_id = message.content, None
    if content.target == CHAT:
        prepare(rig.context, Catalog(), message, content)  # this stores its buttons
        platform_id = platform_id_of(content.id)
    rig.store.outbox.sent(lease, content, parts=1, last=True, once=True, pause=0, platform_id=platform_id)


def platform_id_of(message_id):
    return f"{CHAT.chat}/{message_id}"


def hook_headers(delivery, secret=HOOK_SECRET):
    """The headers with which GitHub would send HOOK_BODY."""
    return {
        "content-type": "application/json",
        "x-github-event": "push",
        "x-github-delivery": delivery,
        "x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), HOOK_BODY, "sha256").hexdigest(),
    }


def send_hook(rig, job_id, headers):
    intake = HookIntake(rig.home, rig.store)
    to = intake.addressee("hook", rig.store.hooks.token("default", job_id), headers)
    return intake.take_hook(to, headers, HOOK_BODY)


def send_ping(rig, job_id, signal):
    intake = HookIntake(rig.home, rig.store)
    to = intake.addressee("ping", rig.store.hooks.token("default", job_id), {})
    intake.take_ping(to, signal, "", b"3 GB copied")
