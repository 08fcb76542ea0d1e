"""Cuts the end off Redis's append-only file, as a power cut can, and sees what Redis makes of the rest."""

import re
import signal
from dataclasses import dataclass

from console.up.redis_repair import repair_append_only_file

# Redis logs the writes of a script as one transaction.
_MULTI, _EXEC = b"*1\r\n$5\r\nMULTI\r\n", b"*1\r\n$4\r\nEXEC\r\n"
_LAST_SCRIPTS = 40
_BLOCK = 4096
_MARKER = "test:written-after-the-cut"
# Keys that expire are left out, since some do so between two starts.
_LASTING_KEYS = """
local lasting = {}
for _, name in ipairs(redis.call('KEYS', '*')) do
  if redis.call('TTL', name) == -1 then lasting[#lasting + 1] = name end
end
return lasting
"""


@dataclass(frozen=True)
class Cut:
    script_starts: int  # where the script begins that the cut goes through
    position: int
    zero_filled: bool  # The file keeps its length, but its last blocks were never written.


def _path_of(redis):
    # A trial with cuts is too short for Redis to rewrite its file, so there is only one.
    (path,) = redis.folder.glob("appendonlydir/*.incr.aof")
    return path


def length_of_file(redis):
    return _path_of(redis).stat().st_size


class AppendOnlyFile:
    """The file of a stopped Redis. Each cut starts from the file as it was when this object was made."""

    def __init__(self, redis, spared):
        """No cut goes into the first `spared` bytes, which hold the jobs and the watchers' first baselines."""
        self._redis, self._spared = redis, spared
        self._path = _path_of(redis)
        self._whole = self._path.read_bytes()

    def choose_cut(self, chance, zero_filled, containing=b""):
        """A place inside one of the last scripts that wrote these bytes."""
        pattern = re.compile(re.escape(_MULTI) + b".*?" + re.escape(_EXEC), re.DOTALL)
        scripts = [
            script for script in pattern.finditer(self._whole, self._spared) if containing in script[0]
        ]
        script = chance.choice(scripts[-_LAST_SCRIPTS:])
        return Cut(script.start(), chance.randrange(script.start() + 1, script.end()), zero_filled)

    def dropped_ids(self, cut):
        """The ids of the runs and messages that the dropped writes were about."""
        return {found.decode() for found in re.findall(rb"[0-9a-f]{16,24}", self._whole[cut.script_starts :])}

    def apply(self, cut, repair=True):
        """Cuts the file and starts Redis twice, with its port closed. Returns the breaches, and leaves it stopped.

        The data must then be what it was just before the script that was cut.
        """
        self._path.write_bytes(self._whole[: cut.script_starts])
        expected = self._load(repair=False)
        zeros = bytes(len(self._whole) - cut.position + _BLOCK) if cut.zero_filled else b""
        self._path.write_bytes(self._whole[: cut.position] + zeros)
        for start in ("first", "second"):
            try:
                found = self._load(repair)
            except ChildProcessError:
                return [f"Redis does not start: the {start} time after {cut}"]
            changed = sorted(name for name in expected | found if expected.get(name) != found.get(name))
            if changed:
                return [f"script half applied: at the {start} start after {cut}, in {changed}"]
        return []

    def _load(self, repair):
        """Starts Redis, has it take one transaction, and stops it cleanly. Returns a digest of each key."""
        redis = self._redis
        if repair:
            repair_append_only_file(redis.folder, redis.program)
        redis.start(port=0)
        names = redis.client.eval(_LASTING_KEYS, 0)
        digests = redis.client.execute_command("DEBUG", "DIGEST-VALUE", *names)
        # This stands for the services' first script. Its EXEC would also end a transaction that was left open.
        redis.client.pipeline(transaction=True).set(_MARKER, 1).delete(_MARKER).execute()
        redis.stop(signal.SIGTERM)
        return dict(zip(names, digests, strict=True))
