"""Plugins: finding them, loading them for one profile, and what they register.

A plugin may import `PluginContext`, `MemoryProvider`, `MemoryTarget` and `WakelineError` from here.
"""

from wakeline.common.errors import WakelineError
from wakeline.llm.memory import MemoryProvider, MemoryTarget
from wakeline.plugins.context import PluginContext
from wakeline.plugins.loading import load_plugins
from wakeline.plugins.registry import Plugins

__all__ = ["MemoryProvider", "MemoryTarget", "PluginContext", "Plugins", "WakelineError", "load_plugins"]
