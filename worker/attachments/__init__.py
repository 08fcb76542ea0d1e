"""Collects the files that a run attaches: from its folder, from `MEDIA:` lines, and from the agent's `attach` tool."""
