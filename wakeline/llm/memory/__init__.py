"""What the agent remembers from one run to the next."""

from wakeline.llm.memory.files import FileMemory
from wakeline.llm.memory.provider import MemoryProvider, MemoryTarget

__all__ = ["FileMemory", "MemoryProvider", "MemoryTarget"]
