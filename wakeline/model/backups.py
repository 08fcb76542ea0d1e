"""What the beat notes about its backups, for the auditor and `status`."""

from datetime import datetime

from wakeline.model.runs import Record


class BackupState(Record):
    home_id: str  # the home whose beat makes them
    due_at: datetime  # when the next one is to begin
    last_at: datetime | None = None  # when the newest one was made
    started_at: datetime | None = None  # when the first attempt began that has not come to an end
    error: str | None = None  # why the last attempt failed
