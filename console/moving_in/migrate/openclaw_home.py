"""The files of an OpenClaw home: its settings in JSON5, its jobs in JSON or SQLite, its keys."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from console.moving_in.importers.values import group, text
from wakeline.common.documents import parse_document, read_document
from wakeline.common.documents.files import read_text
from wakeline.common.documents.limits import MAX_DEPTH
from wakeline.common.errors import BadInput
from wakeline.operations.imports import entries_of

CONFIG_NAMES = ("openclaw.json", "clawdbot.json", "moltbot.json")
# The JSON5 parser is written in Python, and takes some seconds for this much.
_MAX_JSON5 = 256 * 1024
_MAX_INCLUDES = 50


def usual_root() -> Path:
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw").expanduser().absolute()


def read_config(root: Path) -> dict[str, Any]:
    path = next((root / name for name in CONFIG_NAMES if (root / name).exists()), None)
    return group(_included(_json5(path), path.parent, [], 0)) if path else {}


def _json5(path: Path) -> object:
    content = read_text(path)
    if content is None:
        raise BadInput(f"{path} does not exist", "Check the $include that names it.")
    with suppress(ValueError, RecursionError):
        json.loads(content)
        return parse_document(content, str(path))
    if len(content) > _MAX_JSON5:
        raise BadInput(f"{path} is JSON5 and over {_MAX_JSON5 >> 10} KiB", "Save it as plain JSON.")
    import json5

    try:
        return json5.loads(content) if content.strip() else {}
    except (ValueError, RecursionError) as error:
        line = str(error).removeprefix("<string>:").partition(" ")[0]
        place = f"{path}, line {line}" if line.isdigit() else str(path)
        raise BadInput(f"{place}: not valid JSON5", "`openclaw doctor` says what is wrong.") from None


def _included(value: object, folder: Path, read: list[Path], depth: int) -> object:
    """With each `$include` replaced by the files that it names."""
    if depth > MAX_DEPTH or len(read) > _MAX_INCLUDES:
        raise BadInput(
            f"the settings in {folder} are nested too deep", "Look for a file that includes itself."
        )
    if not isinstance(value, dict):
        return value
    merged: dict[str, object] = {}
    names = value.get("$include", [])
    for name in names if isinstance(names, list) else [names]:
        read.append(path := folder / os.path.expanduser(str(name)))
        found = _included(_json5(path), path.parent, read, depth + 1)
        if not isinstance(found, dict):
            return found
        merged |= found
    return merged | {k: _included(v, folder, read, depth + 1) for k, v in value.items() if k != "$include"}


def read_jobs(root: Path, config: dict[str, Any]) -> tuple[Path, list[object]]:
    """Newer versions keep them in SQLite, and an old jobs.json may lie beside that."""
    database = root / "state" / "openclaw.sqlite"
    if database.exists() and (jobs := _from_sqlite(database)) is not None:
        return database, jobs
    chosen = text(group(config.get("cron")).get("store"))
    path = root / os.path.expanduser(chosen or "cron/jobs.json")
    return path, entries_of(read_document(path), str(path)) if path.exists() else []


def _from_sqlite(database: Path) -> list[object] | None:
    # Even a reader of a database in WAL mode writes beside it, so a copy is read.
    with TemporaryDirectory() as folder:
        for ending in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{database}{ending}", f"{folder}/copy{ending}")
        try:
            with closing(sqlite3.connect(f"{folder}/copy")) as connection:
                connection.row_factory = sqlite3.Row
                if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'cron_jobs'").fetchone():
                    return None
                return [_job(dict(row)) for row in connection.execute("SELECT * FROM cron_jobs")] or None
        except (sqlite3.Error, ValueError, KeyError, TypeError):
            raise BadInput(
                f"{database}: its jobs cannot be read",
                "Use `openclaw cron list --all --json | wakeline cron import -`.",
            ) from None


def _job(row: dict[str, Any]) -> object:
    state = json.loads(row.get("state_json") or "{}")
    enabled = {"enabled": bool(row["enabled"])} if "enabled" in row else {}
    return {
        "id": row["job_id"],
        **json.loads(row["job_json"]),
        **enabled,
        **({"state": state} if state else {}),
    }


def side_file(path: Path) -> dict[str, Any]:
    """A small file that a home may have. One that is missing or broken adds nothing."""
    with suppress(BadInput):
        return group(read_document(path))
    return {}


def secret(value: object) -> str:
    """A key as it is written, or as ${NAME} if it is a reference to a variable."""
    reference = group(value)
    return f"${{{text(reference.get('id'))}}}" if reference.get("source") == "env" else text(value)
