"""Stores what the beat notes about its backups."""

from wakeline.model.backups import BackupState
from wakeline.store.connection import Connection
from wakeline.store.keys import key


class BackupStates:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def get(self) -> BackupState | None:
        with self._redis.client() as client:
            text = client.get(key("backups"))
        return BackupState.model_validate_json(text) if text else None

    def set(self, state: BackupState | None) -> None:
        self._redis.call("set_backup_state", state=state.model_dump_json() if state else None)
