"""Says a moment as people do in a chat: `today at 17:00`, `tomorrow (Wed) at 09:00` or `Tue 12 Jan at 09:00`."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.config.settings import Settings

_SHOW_SECONDS_WITHIN = timedelta(minutes=5)


class TimeWords:
    def __init__(self, settings: Settings, now: datetime) -> None:
        self._settings = settings
        self.now = now

    def say(self, *moments: datetime, zone: ZoneInfo | None = None) -> str:
        """The moments in this zone, or else in the profile's.

        The zone is named unless the owner chose it for the profile. A server's own zone is often not its owner's.
        """
        zone = zone or self._settings.zone
        words = ", ".join(self._one(moment.astimezone(zone), zone) for moment in moments)
        if zone.key == self._settings.timezone:
            return words
        return f"{words} ({zone.key})"

    def _one(self, moment: datetime, zone: ZoneInfo) -> str:
        clock = f"{moment:%H:%M}"
        if moment.second and abs(moment - self.now) < _SHOW_SECONDS_WITHIN:
            clock = f"{moment:%H:%M:%S}"
        # When the clocks go back, this wall time comes twice.
        if moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset():
            clock += f" {moment:%Z}"
        return f"{self._day(moment, zone)} at {clock}"

    def _day(self, moment: datetime, zone: ZoneInfo) -> str:
        today = self.now.astimezone(self._settings.zone).date()
        # In another zone, "today" may be another date than the reader's.
        if zone.key == self._settings.zone.key:
            if moment.date() == today:
                return "today"
            if moment.date() == today + timedelta(days=1):
                return f"tomorrow ({moment:%a})"
        day = f"{moment:%a} {moment.day} {moment:%b}"
        if moment.year != today.year:
            return f"{day} {moment.year}"
        return day
