"""Tells whether this service gets its profiles from another home, such as one that its machine has joined."""

from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.store import Store


def is_elsewhere(home: Home, store: Store) -> bool:
    """True if the machine joined by invitation, or if it has only a Redis URL and the beat runs in another home."""
    if home.joined:
        return True
    if home.has_private_redis or home.beat_file.exists():
        return False
    # A Redis that came back empty knows of no beat, so a bundle that was received earlier counts too.
    return home.profile(DEFAULT_PROFILE).manifest_file.exists() or store.bundles.held_elsewhere(home.id)
