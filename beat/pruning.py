"""The beat's chore of pruning each profile's history to its `retention` settings."""

from threading import Event

from wakeline.common.errors import BadInput
from wakeline.config.home import Home
from wakeline.store import Store


def prune(home: Home, store: Store, stop: Event) -> None:
    for name in store.jobs.profiles():
        try:
            limits = home.profile(name).settings.retention
        except BadInput:
            # The profile's config.yaml is broken. The default limits might remove history that it means to keep.
            continue
        for _ in store.retention.prune(name, limits):
            if stop.is_set():
                return
