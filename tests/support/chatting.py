"""Talks to Wakeline in a webhook's chat, on the rig."""

from itertools import count

from wakeline.operations import wakes
from wakeline.operations.incoming import receive_message


def speaker(rig, agent, webhook):
    ids = count()

    def say(text, path="/hook"):
        chat, before = wakes.one_chat(rig.context, f"webhook:{webhook.base}{path}"), len(webhook.texts(path))
        receive_message(rig.context, chat, str(next(ids)), "Ada", text, str(chat))
        work(rig, agent)
        return "\n".join(webhook.texts(path)[before:])

    return say


def work(rig, agent, after=0):
    rig.tick(after=after)
    while rig.broker:
        agent.runner.handle(rig.pop())
        rig.tick()
    rig.bridge()
