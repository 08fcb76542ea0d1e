"""The store's format version: newer data is refused, older data is migrated."""

from collections.abc import Callable

from wakeline.common.errors import WakelineError
from wakeline.store.connection import Connection
from wakeline.store.dump import RESTORING
from wakeline.store.keys import key

FORMAT = 2


def _from_format_1(connection: Connection) -> None:
    with connection.client() as client:
        profiles = client.smembers(key("profiles"))
    for profile in profiles:
        after = "0"
        while after:
            after = connection.call("migrate_1_jobs", profile=profile, after=after)
        connection.call("migrate_1_spend", profile=profile, months=_days_with_spend(connection, profile))
    connection.call("migrate_1_rest")


def _days_with_spend(connection: Connection, profile: str) -> dict[str, list[str]]:
    """The days of which the store has spend, by month."""
    with connection.client() as client:
        names = set(client.scan_iter(key("spend", profile, "????-??-??"), count=1000))
    months: dict[str, list[str]] = {}
    for name in names:
        _, _, day = name.rpartition(":")
        month, _, _ = day.rpartition("-")
        months.setdefault(month, []).append(day)
    return months


# MIGRATIONS[n] turns format n into n + 1. It must be safe to run twice, also in two processes at once.
MIGRATIONS: dict[int, Callable[[Connection], None]] = {1: _from_format_1}


class WrongFormat(WakelineError):
    """The store is not one that this version can use. Going on could damage the data, so a service stops."""


class UnfinishedRestore(WrongFormat):
    """A restore stopped halfway. The backup's unfinished runs and messages are still there, and could happen twice."""


def check_format(found: object, address: str) -> None:
    if found == RESTORING:
        raise UnfinishedRestore(
            f"a restore into Redis at {address} has not finished", "Run `wakeline restore` again."
        )
    if str(found) != str(FORMAT):
        raise WrongFormat(
            f"Redis at {address} holds data of format {found}, and this Wakeline reads format {FORMAT}",
            "Upgrade Wakeline on this machine.",
        )


def open_format(connection: Connection, before_migration: Callable[[], None] | None = None) -> None:
    """Gives an empty store its format, migrates an older one, and raises WrongFormat for any other."""
    with connection.client() as client:
        found = client.get(key("format"))
        if found is None:
            version = str(client.info("server")["redis_version"])
            if int(version.split(".")[0]) < 7:
                raise WrongFormat(f"Redis at {connection.address} is {version}", "Use Redis 7.0 or later.")
            found = connection.call("set_format", to=FORMAT)
    if before_migration and found.isdigit() and int(found) in MIGRATIONS:
        before_migration()
    while found.isdigit() and int(found) in MIGRATIONS:
        MIGRATIONS[int(found)](connection)
        found = connection.call("set_format", was=found, to=int(found) + 1)
    check_format(found, connection.address)
