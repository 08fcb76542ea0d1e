"""Watchers as triggers: their model, and reading them from text or from a mapping. The worker checks them."""
