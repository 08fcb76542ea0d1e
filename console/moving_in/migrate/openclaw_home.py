"""Reads the files of an OpenClaw home: its settings in JSON5, its state in JSON or SQLite, and its keys."""

import json
import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from console.moving_in.importers.values import fields_of, text, variable_reference
from wakeline.common.documents import parse_document, read_document
from wakeline.common.documents.files import read_text
from wakeline.common.documents.limits import MAX_DEPTH
from wakeline.common.errors import BadInput
from wakeline.operations.imports import entries_of

CONFIG_NAMES = ("openclaw.json", "clawdbot.json", "moltbot.json")
# The JSON5 parser is written in Python, and takes some seconds for this much.
_MAX_JSON5 = 256 * 1024
_MAX_INCLUDES = 50
_STATE_TABLES = ("cron_jobs", "cron_job_scratch", "channel_pairing_allow_entries", "exec_approvals_config")


def usual_root() -> Path:
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw").expanduser().absolute()


def read_config(root: Path) -> dict[str, Any]:
    path = next((root / name for name in CONFIG_NAMES if (root / name).exists()), None)
    if path is None:
        return {}
    return fields_of(_resolve_includes(_read_json5(path), path.parent, [], 0))


def _read_json5(path: Path) -> object:
    content = read_text(path)
    if content is None:
        raise BadInput(f"{path} does not exist", "Check the $include that names it.")
    with suppress(ValueError, RecursionError):
        json.loads(content)  # most files are plain JSON, which is far faster to parse
        return parse_document(content, str(path))
    if len(content) > _MAX_JSON5:
        raise BadInput(f"{path} is JSON5 and over {_MAX_JSON5 // 1024} KiB", "Save it as plain JSON.")
    if not content.strip():
        return {}
    import json5

    try:
        return json5.loads(content)
    except (ValueError, RecursionError) as error:
        line = str(error).removeprefix("<string>:").partition(" ")[0]
        place = f"{path}, line {line}" if line.isdigit() else str(path)
        raise BadInput(f"{place}: not valid JSON5", "`openclaw doctor` says what is wrong.") from None


def _resolve_includes(value: object, folder: Path, read: list[Path], depth: int) -> object:
    """The value with each `$include` replaced by the files that it names. `read` collects those files."""
    if depth > MAX_DEPTH or len(read) > _MAX_INCLUDES:
        raise BadInput(
            f"the settings in {folder} are nested too deep", "Look for a file that includes itself."
        )
    if not isinstance(value, dict):
        return value
    merged: dict[str, object] = {}
    names = value.get("$include", [])
    if not isinstance(names, list):
        names = [names]
    for name in names:
        path = folder / os.path.expanduser(str(name))
        read.append(path)
        found = _resolve_includes(_read_json5(path), path.parent, read, depth + 1)
        if not isinstance(found, dict):
            return found
        merged |= found
    for key, item in value.items():
        if key != "$include":
            merged[key] = _resolve_includes(item, folder, read, depth + 1)
    return merged


@dataclass(frozen=True)
class Database:
    """The tables that a migration needs from the SQLite file of a newer OpenClaw. A missing one is not in `tables`."""

    path: Path
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def rows(self, table: str) -> list[dict[str, Any]]:
        return self.tables.get(table, [])


def read_database(path: Path, tables: Sequence[str]) -> Database:
    database = Database(path)
    if not path.exists():
        return database
    # In WAL mode, even reading a database creates files beside it. So a copy is read, to leave the source untouched.
    with TemporaryDirectory() as folder:
        for ending in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{ending}", f"{folder}/copy{ending}")
        try:
            with closing(sqlite3.connect(f"{folder}/copy")) as connection:
                connection.row_factory = sqlite3.Row
                for (name,) in connection.execute("SELECT name FROM sqlite_master").fetchall():
                    if name in tables:
                        database.tables[name] = [
                            dict(row) for row in connection.execute(f"SELECT * FROM {name}")
                        ]
        except sqlite3.Error:
            raise _unreadable(path) from None
    return database


def read_state(root: Path) -> Database:
    return read_database(root / "state" / "openclaw.sqlite", _STATE_TABLES)


def _unreadable(path: Path) -> BadInput:
    fix = "Use `openclaw cron list --all --json | wakeline cron import -`."
    return BadInput(f"{path}: its jobs cannot be read", fix)


def read_jobs(root: Path, config: dict[str, Any], database: Database) -> tuple[Path, list[object]]:
    """The file that holds the jobs, and the jobs. Newer versions use SQLite, and may leave an old jobs.json."""
    if database.rows("cron_jobs"):
        try:
            return database.path, [_job(row) for row in database.rows("cron_jobs")]
        except (ValueError, KeyError, TypeError):
            raise _unreadable(database.path) from None
    chosen = text(fields_of(config.get("cron")).get("store"))
    path = root / os.path.expanduser(chosen or "cron/jobs.json")
    if not path.exists():
        return path, []
    return path, entries_of(read_document(path), str(path))


def _job(row: dict[str, Any]) -> object:
    job = {"id": row["job_id"], **json.loads(row["job_json"])}
    if "enabled" in row:
        job["enabled"] = bool(row["enabled"])
    state = json.loads(row.get("state_json") or "{}")
    if state:
        job["state"] = state
    return job


def optional_file(path: Path) -> dict[str, Any]:
    """The fields of a file that a home may lack. Empty if it is missing or broken."""
    with suppress(BadInput):
        return fields_of(read_document(path))
    return {}


def secret(value: object) -> str:
    """A key as it is written, or as ${NAME} if it is a reference to a variable."""
    reference = fields_of(value)
    if reference.get("source") == "env":
        return variable_reference(text(reference.get("id")))
    return text(value)
