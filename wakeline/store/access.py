"""Configures the home's private Redis for other machines: its users, and its TLS port."""

from collections.abc import Mapping

import redis

from wakeline.store.connection import Connection

# All that a worker does, and nothing that runs Redis itself: no CONFIG, ACL, MODULE, SHUTDOWN or FLUSHALL.
MACHINE_RIGHTS = ("~*", "&*", "+@all", "-@admin", "-flushall", "-flushdb", "-swapdb", "-migrate")


class RedisAccess:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def set_users(self, password_hashes: Mapping[str, str]) -> None:
        """Makes these the only users beside the default one.

        A user whose password has changed is removed and added again, because only removal ends its connections.
        """
        with self._redis.client() as client:
            lines = {line.split()[1]: line for line in client.acl_list()}
            for user, line in lines.items():
                if user != "default" and f"#{password_hashes.get(user)}" not in line:
                    client.acl_deluser(user)
            for user, password_hash in password_hashes.items():
                if f"#{password_hash}" not in lines.get(user, ""):
                    client.execute_command("ACL", "SETUSER", user, "on", f"#{password_hash}", *MACHINE_RIGHTS)

    def configure(self, settings: Mapping[str, str]) -> str | None:
        """Applies the settings that differ from Redis's, in their order. Returns the reason if Redis refuses one."""
        with self._redis.client() as client:
            found = client.config_get(*settings)
            if not found.keys() >= settings.keys():
                return "this build of Redis has no TLS"
            if "bind" in settings and found["bind"] != settings["bind"]:
                # Unless the port is closed first, Redis goes on listening at the old address.
                client.config_set("tls-port", 0)
                found["tls-port"] = "0"
            try:
                for name, value in settings.items():
                    if found[name] != value:
                        client.config_set(name, value)
            except redis.ResponseError as error:
                return str(error)
        return None
