"""Reads the web for watchers and the agent: fetches a page from an allowed address, and turns it into text."""
