"""The agent's memory on a joined machine, which reads and edits the home's memory files through the store."""

import json
from functools import cache

from wakeline.config.home import Home, Profile
from wakeline.llm.memory.files import Change, FileMemory, entries_after
from wakeline.llm.memory.provider import MemoryTarget
from wakeline.store import Store

_store_of = cache(Store.of)


class RelayedMemory(FileMemory):
    """Reads and edits memories through the store. It sees its own edits at once, before the home has written them."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile.memories)
        self._home: Home = profile.home
        self._profile = profile.name

    def _entries(self, target: MemoryTarget) -> list[str]:
        published = _store_of(self._home).bundles.published(self._profile)
        entries: list[str] = json.loads(published.memories or "{}").get(target, [])
        for edit in published.edits:
            if edit.target == target:
                entries = entries_after(entries, edit)
        return entries

    def _change(self, target: MemoryTarget, change: Change, *, limited: bool = True) -> str:
        edit, text, answer = self._plan(target, change, limited)
        if text is not None:
            _store_of(self._home).bundles.edit_memory(self._profile, edit)
        return answer


def built_in_memory(profile: Profile) -> FileMemory:
    """The profile's memory: its own files at home, and the relayed ones on a machine that has joined."""
    if profile.home.joined:
        return RelayedMemory(profile)
    return FileMemory(profile.memories)
