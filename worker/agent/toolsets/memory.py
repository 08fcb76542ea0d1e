"""The `memory` toolset: lets the agent add, replace and remove the notes that later runs are shown."""

from typing import Annotated, Literal

from pydantic import Field

from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Text, Word
from wakeline.llm.memory import MemoryProvider, MemoryTarget
from wakeline.model.tools import Tool, typed_tool

_REQUIRED_ARGUMENTS = {"add": ("content",), "replace": ("old_text", "content"), "remove": ("old_text",)}


class _Memory(Fields):
    """Keep a short, lasting fact for later runs, or correct or forget one. Never keep a secret."""

    action: Annotated[Literal["add", "replace", "remove"], Word]
    target: Annotated[MemoryTarget, Word] = Field(
        "memory", description="`memory` for your own notes, `user` for facts about the user."
    )
    content: Text = Field("", description="The whole new entry, for add and replace.")
    old_text: Text = Field("", description="A part of the one entry to replace or remove.")


def memory_tools(provider: MemoryProvider) -> list[Tool]:
    def memory(given: _Memory) -> str:
        for name in _REQUIRED_ARGUMENTS[given.action]:
            if not getattr(given, name).strip():
                raise BadInput(f"`{given.action}` needs it", "Add it.", field=name)
        if given.action == "add":
            answer = provider.add(given.target, given.content)
        elif given.action == "replace":
            answer = provider.replace(given.target, given.old_text, given.content)
        else:
            answer = provider.remove(given.target, given.old_text)
        return answer or "Done."

    return [typed_tool("memory", "memory", _Memory, memory)]
