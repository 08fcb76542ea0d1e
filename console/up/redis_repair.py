"""Repairs the end of Redis's append-only file after a crash or a power cut.

Left to itself, Redis removes only the last broken command. If that command was part of a script, the script's
MULTI stays open in the file, and a later start applies half of the script. A file that ends in zeros
does not load at all.
"""

import logging
import mmap
import os
import re
import secrets
import shlex
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from wakeline.config.home import write_private
from wakeline.config.redis_reports import REPAIRS_FOLDER, UNTOLD_SUFFIX, UnreadableData

log = logging.getLogger(__name__)

# The file is a row of commands. Each is `*COUNT\r\n`, followed by that many `$LENGTH\r\nBYTES\r\n`.
_WORD_COUNT = re.compile(rb"\*([1-9]\d{0,9})\r\n")
_WORD_LENGTH = re.compile(rb"\$(\d{1,10})\r\n")
_START_OF_COMMAND = re.compile(rb"\*\d+\r\n\$\d+\r\n[A-Za-z]+\r\n")
_EXEC = b"*1\r\n$4\r\nEXEC\r\n"
# Checking a whole file takes as long as loading it.
_LARGE_FILE = 2**20


def repair_append_only_file(folder: Path, server: str, *, thorough: bool = False) -> Path | None:
    """Cuts a torn or zero-filled end off the append-only file. Call it only while Redis is stopped.

    `folder` is Redis's working folder, and `server` is the path of redis-server or valkey-server. Returns the
    file in which the cut bytes are kept, or None if nothing was wrong. If good data follows the damage, it
    changes nothing and raises UnreadableData.

    A large file whose end is whole is not read further, unless `thorough` is set. Redis itself refuses such a
    file if it is damaged earlier on.
    """
    path = _file_written_last(folder / "appendonlydir")
    if path is None or path.stat().st_size == 0:
        return None
    if not thorough and path.stat().st_size > _LARGE_FILE and _ends_whole(path):
        return None
    checked = _length_found_valid(path, server)
    if checked == path.stat().st_size:
        return None

    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            good_length, damage_at = _find_damage(data, checked)
            if good_length == len(data):
                return None
            if _START_OF_COMMAND.search(data, damage_at + 1):
                raise _damaged_in_the_middle(path, good_length, len(data))
            tail = data[good_length:]
        copy = _keep_tail(folder, path, tail)
        file.truncate(good_length)
        os.fsync(file.fileno())
    return copy


def _file_written_last(files: Path) -> Path | None:
    """The manifest has lines such as `file appendonly.aof.1.incr.aof seq 1 type i`. Redis appends to the last."""
    manifest = files / "appendonly.aof.manifest"
    if not manifest.exists():
        return None
    names = re.findall(rb"^file ([\w.]+) seq \d+ type i\b", manifest.read_bytes(), re.MULTILINE)
    if not names:
        return None
    path = files / names[-1].decode()
    return path if path.exists() else None  # Redis itself names a file that is missing


def _ends_whole(path: Path) -> bool:
    """Whether a script ends near the end of the file, and only complete steps follow it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        last_exec = data.rfind(_EXEC, len(data) - _LARGE_FILE)
        if last_exec == -1:
            return False
        good_length, _ = _find_damage(data, last_exec)
        return good_length == len(data)


def _length_found_valid(path: Path, server: str) -> int:
    """Redis's own checker reads a large file much faster than Python can."""
    # The server's program acts as the checker when it is called by the checker's name. So the checker is
    # always installed, and always of the server's version.
    name = "valkey-check-aof" if "valkey" in Path(server).name else "redis-check-aof"
    done = subprocess.run([name, path], executable=server, stdin=subprocess.DEVNULL, capture_output=True)
    found = re.search(rb"ok_up_to=(\d+)", done.stdout)
    return int(found[1]) if found else 0


def _find_damage(data: mmap.mmap, start: int) -> tuple[int, int]:
    """Returns where the last complete step ends, and where the first broken command begins.

    A step is a single command, or all the commands from a MULTI to its EXEC.
    """
    good_length = position = start
    in_transaction = False
    while command := _read_command(data, position):
        name, position = command
        if name == b"MULTI":
            in_transaction = True
        elif name == b"EXEC":
            in_transaction = False
        if not in_transaction:
            good_length = position
    return good_length, position


def _read_command(data: mmap.mmap, position: int) -> tuple[bytes, int] | None:
    """Returns the command's name and where it ends, or None if no whole command begins here."""
    count = _WORD_COUNT.match(data, position)
    if count is None:
        return None
    name, position = b"", count.end()
    for index in range(int(count[1])):
        length = _WORD_LENGTH.match(data, position)
        if length is None:
            return None
        end = length.end() + int(length[1])
        if data[end : end + 2] != b"\r\n":
            return None
        if index == 0:
            name = data[length.end() : end].upper()
        position = end + 2
    return name, position


def _keep_tail(folder: Path, path: Path, tail: bytes) -> Path:
    """Saves the bytes that are about to be cut, and leaves a note that the bridge sends to the owner."""
    repairs = folder / REPAIRS_FOLDER
    repairs.mkdir(mode=0o700, exist_ok=True)
    copy = repairs / f"{datetime.now(UTC):%Y-%m-%d_%H-%M-%S}-{secrets.token_hex(2)}.cut"
    note = (
        f"Redis's data file {path.name} ended in {len(tail):,} damaged bytes, as after a crash or a power cut. "
        f"They were cut off, and are kept in {copy}. The last changes before the crash may be lost, "
        "so a run or a message of that moment may be repeated."
    )
    try:
        with copy.open("xb") as file:
            file.write(tail)
            file.flush()
            os.fsync(file.fileno())
        write_private(copy.with_suffix(UNTOLD_SUFFIX), note)
    except OSError:
        copy.unlink(missing_ok=True)  # on a full disk, each try would leave another
        raise
    log.warning("%s", note)
    return copy


def _damaged_in_the_middle(path: Path, good_length: int, size: int) -> UnreadableData:
    return UnreadableData(
        f"its data file {path} is damaged after byte {good_length} of {size}, and good data follows the damage",
        f"To go back to the moment before the damage, copy {path.parent} to a safe place and run "
        f"`truncate -s {good_length} {shlex.quote(str(path))}`; jobs that ran since then may run again. "
        "Or run `wakeline restore` with a backup or a snapshot, which keeps that folder aside.",
    )
