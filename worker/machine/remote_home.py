"""Tells whether the profiles are held in another home than this worker's."""

from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.store import Store


def is_elsewhere(home: Home, store: Store) -> bool:
    """True on a machine that joined by invitation. With only a Redis URL, it depends on where the beat runs."""
    if home.joined:
        return True
    if home.has_private_redis or home.beat_file.exists():
        return False
    # A Redis that came back empty knows of no beat, so a bundle that was received earlier counts too.
    return home.profile(DEFAULT_PROFILE).manifest_file.exists() or store.bundles.held_elsewhere(home.id)
