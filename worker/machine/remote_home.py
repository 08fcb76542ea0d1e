"""Whether a worker is in the home that holds the profiles. With a Redis URL and no invitation, only beats tell."""

from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.store import Store


def is_elsewhere(home: Home, store: Store) -> bool:
    if home.joined:
        return True
    if home.has_private_redis or home.beat_file.exists():
        return False
    # A bundle that came earlier counts too, since a Redis that came back empty has seen no beat.
    return home.profile(DEFAULT_PROFILE).manifest_file.exists() or store.bundles.held_elsewhere(home.id)
