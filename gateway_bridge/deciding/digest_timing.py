"""Works out when a result's digest is sent, and moves the waiting results when the settings change."""

from contextlib import suppress
from datetime import datetime

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, Profile
from wakeline.config.settings import Settings
from wakeline.model.digest_times import next_digest
from wakeline.operations.quiet import held_until
from wakeline.store import Store


def digest_time(settings: Settings, after: datetime) -> datetime | None:
    """When the first digest after this moment is due. None if the profile has no digest."""
    if not settings.delivery.digest:
        return None
    return next_digest(settings.delivery.digest, settings.zone, after)


def leaves_at(settings: Settings, digest_at: datetime, now: datetime) -> datetime:
    """When a digest is sent: at its time, unless the profile's quiet hours hold it."""
    return held_until(None, settings, max(digest_at, now)) or digest_at


class DigestTimer:
    """Keeps the results that wait for a digest in step with each profile's times, zone and quiet hours."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._applied: dict[str, tuple[datetime | None, ...]] = {}  # by profile

    def follow_settings(self) -> None:
        """Call it before messages are released, so that a digest missed in downtime does not break quiet hours."""
        for profile in self._home.profiles():
            with suppress(BadInput):  # config.yaml is broken, so the results keep the time that they have
                self._follow(profile)

    def _follow(self, profile: Profile) -> None:
        settings = profile.settings
        if not settings.delivery.digest and self._applied.get(profile.name) == ():
            return
        now = self._store.now()
        digest_at, hold_until = digest_time(settings, now), None
        if digest_at:
            hold_until = leaves_at(settings, digest_at, now)
        times = (digest_at, hold_until, held_until(None, settings, now))
        if times != self._applied.get(profile.name):
            self._store.outbox.retime_digest(profile.name, *times)
        self._applied[profile.name] = times if digest_at else ()
