"""Gives the agent the tools of MCP servers. Start at servers.py.

`McpServers` has an `McpLink` for each server. A link has one current `McpConnection`, and replaces it when it ends.
"""
