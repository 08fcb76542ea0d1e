"""Remembers which targets are the same chat, such as `telegram:@news` and `telegram:-100123`.

Of a chat's spellings, one is that under which Wakeline hears it. Its conversation, its line in the outbox and its dedup
records are all kept under that one. Messages are still sent to the target as it was written.
"""

import json

from wakeline.model.chats import conversation_id
from wakeline.model.targets import Target
from wakeline.store.connection import Connection
from wakeline.store.keys import key


class ChatNames:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def heard_as(self, profile: str, target: Target) -> Target:
        """The spelling under which this chat is heard. It is the target itself, unless another one is known."""
        with self._redis.client() as client:
            found = client.hget(key("heard_as", profile), str(target))
        return Target(**json.loads(found)["heard_as"]) if found else target

    def all(self, profile: str) -> dict[Target, Target]:
        """Each target that is heard under another spelling, with that spelling."""
        with self._redis.client() as client:
            pairs = map(json.loads, client.hvals(key("heard_as", profile)))
        return {Target(**pair["target"]): Target(**pair["heard_as"]) for pair in pairs}

    def save(self, profile: str, target: Target, heard_as: Target) -> bool:
        """Stores what a look-up found, and merges the two conversations. Returns whether the target is unchecked.

        It is so if the answer is new. It stays so until `set_checked`, so that a crash cannot leave its wakes behind.
        """
        pair = None
        if heard_as != target:
            pair = json.dumps({"target": vars(target), "heard_as": vars(heard_as)})
        conversations = {"source": conversation_id(str(target)), "into": conversation_id(str(heard_as))}
        return bool(
            self._redis.call("name_chat", profile=profile, target=str(target), pair=pair, **conversations)
        )

    def unchecked(self, profile: str) -> list[str]:
        with self._redis.client() as client:
            return sorted(client.smembers(key("unchecked_chats", profile)))

    def set_checked(self, profile: str, target: str, checked: bool) -> None:
        with self._redis.client() as client:
            if checked:
                client.srem(key("unchecked_chats", profile), target)
            else:
                client.sadd(key("unchecked_chats", profile), target)
