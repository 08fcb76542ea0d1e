"""The memory provider. Each entry is one document in a Hindsight bank, with a tag that says whose it is.

Hindsight may reword an entry into several facts. So each fact is shown with its entry's id, by which the model can
replace or remove that entry.
"""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from hindsight_client import Hindsight
from hindsight_client_api.exceptions import ApiException, NotFoundException

from wakeline.plugins import MemoryTarget, WakelineError

_HEADINGS = {"memory": "Your notes from earlier runs", "user": "What you know of the user"}
_OTHER_HEADING = "Other memories, which you cannot change"
_INTRODUCTION = "To replace or remove one of these memories, give its [id] as `old_text`."
_SHOWN_ID = re.compile(r"\[([0-9a-f]{12})\]")
# Hindsight reads only the first 500 tokens of a query, and a job's own prompt comes last, after its skills and inputs.
_MAX_QUERY_CHARACTERS = 1000


@dataclass(frozen=True)
class HindsightMemory:
    url: str
    key: str | None = field(repr=False)
    bank: str
    recall_tokens: int
    timeout: float

    async def recall(self, prompt: str) -> str:
        query = prompt[-_MAX_QUERY_CHARACTERS:]
        if not re.search(r"\w", query):  # Hindsight refuses a query that has no word
            query = "the user"
        async with self._client() as client:
            try:
                # With Hindsight's own floor, a fact such as "write in German" would reach hardly any run.
                found = await client.arecall(
                    self.bank, query, max_tokens=self.recall_tokens, min_scores={"semantic": 0}
                )
            except NotFoundException:
                # The bank is made with its first entry. This call fails if the 404 came from a wrong address instead.
                await client.aget_version()
                return ""

        sections: dict[str, list[str]] = {heading: [] for heading in (*_HEADINGS.values(), _OTHER_HEADING)}
        for fact in found.results:
            target = next((target for target in _HEADINGS if _tag(target) in (fact.tags or ())), None)
            if target and fact.document_id:
                sections[_HEADINGS[target]].append(f"- [{fact.document_id}] {fact.text}")
            else:  # Hindsight has concluded it, or another program has stored it
                sections[_OTHER_HEADING].append(f"- {fact.text}")
        parts = ["\n".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines]
        if not parts:
            return ""
        return "\n\n".join([_INTRODUCTION, *parts])

    async def add(self, target: MemoryTarget, content: str) -> str:
        async with self._client() as client:
            entry_id = await self._keep(client, target, content)
        return f"Done. Its id is [{entry_id}]."

    async def replace(self, target: MemoryTarget, old_text: str, content: str) -> str:
        async with self._client() as client:
            old_id = await self._find(client, target, old_text)
            # The new entry is stored first, so that a failure between the two steps loses nothing.
            new_id = await self._keep(client, target, content)
            if new_id != old_id:
                await client.documents.delete_document(self.bank, old_id)
        return f"Done. Its id is [{new_id}]."

    async def remove(self, target: MemoryTarget, old_text: str) -> str:
        async with self._client() as client:
            await client.documents.delete_document(self.bank, await self._find(client, target, old_text))
        return "Done."

    async def _keep(self, client: Hindsight, target: MemoryTarget, content: str) -> str:
        """Stores an entry and returns its id. The same text gets the same id, so it is never kept twice."""
        content = content.strip()
        entry_id = _entry_id(target, content)
        await client.aretain(self.bank, content, document_id=entry_id, tags=[_tag(target)])
        document = await client.documents.get_document(self.bank, entry_id)
        if document.memory_unit_count == 0:
            await client.documents.delete_document(self.bank, entry_id)
            raise WakelineError(
                "Hindsight found no fact in this entry, and would never recall it",
                "Write it as a full sentence that states a fact.",
            )
        return entry_id

    async def _find(self, client: Hindsight, target: MemoryTarget, old_text: str) -> str:
        """The id of the entry that `old_text` names by its id or its whole text, or else by a part of its text."""
        part = old_text.strip()
        shown_id = _SHOWN_ID.search(part)
        if shown_id:
            part = shown_id[1]
        try:
            found = await client.documents.list_documents(
                self.bank, q=part, tags=[_tag(target)], tags_match="all_strict"
            )
            ids = [document.id for document in found.items]
        except NotFoundException:  # the bank has had no entry yet
            ids = []
        if _entry_id(target, part) in ids:
            return _entry_id(target, part)
        if len(ids) != 1:
            raise WakelineError(
                f"{len(ids)} entries with the target `{target}` match {part!r}",
                "Give the [id] of one entry as `old_text`, and check `target`.",
            )
        return ids[0]

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Hindsight]:
        """A client for one call. A plugin is not told when it is unloaded, so it keeps no connection open."""
        client = Hindsight(self.url, api_key=self.key, timeout=self.timeout)
        try:
            async with asyncio.timeout(self.timeout):
                yield client
        except TimeoutError:
            cause = f"Hindsight did not answer within {self.timeout:g}s"
            raise WakelineError(cause, "Check its server, or raise the plugin's `timeout`.") from None
        except aiohttp.ClientError as error:
            cause = f"Hindsight cannot be reached: {error}"
            raise WakelineError(cause, "Start its server, or correct the plugin's `url`.") from None
        except ApiException as error:
            fix = "Check the plugin's `url` and the server's log."
            if error.status in (401, 403):
                fix = "Check HINDSIGHT_API_KEY in the profile's .env."
            raise WakelineError(f"Hindsight answered {error.status}: {error.body}", fix) from None
        finally:
            await client.aclose()


def _tag(target: str) -> str:
    return f"wakeline:{target}"


def _entry_id(target: MemoryTarget, content: str) -> str:
    return hashlib.sha256(f"{target}:{content}".encode()).hexdigest()[:12]
