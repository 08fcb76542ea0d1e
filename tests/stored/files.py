"""Opens the stored files of one format."""

import json
from base64 import b64decode

from tests.support.paths import TESTS
from wakeline.operations import backups
from wakeline.store.archive import read_archive, unpack_files
from wakeline.store.dump import load_dump
from wakeline.store.format import open_format
from wakeline.store.keys import key


class StoredFiles:
    def __init__(self, number):
        self.number = number
        self.backup = TESTS / f"stored/format-{number}.tar.gz"
        self.snapshot = TESTS / f"stored/format-{number}-snapshot.json"
        self.export = TESTS / f"stored/format-{number}-export.json"
        self._shown_file = TESTS / f"stored/format-{number}-shown.json"

    def __str__(self):
        return f"format-{self.number}"

    def part(self, name):
        """A fresh copy of one part of the "shown" file. make.py lists them."""
        facts = json.loads(self._shown_file.read_bytes())
        if self.number == 1:  # its file is only this part
            facts = {"profiles": facts}
        return facts[name]

    def set_clock(self, rig):
        """Moves the rig to the moment when the files were written."""
        rig.wait((read_archive(self.backup).at - rig.now).total_seconds())

    def restore(self, rig):
        self.set_clock(rig)
        return backups.restore_backup(rig.home, rig.url, self.backup, force=False).restored

    def put_back_other_files(self, rig):
        """Writes the files that the home had beside those in the backup."""
        for name, data in self.part("not_backed_up").items():
            path = rig.home.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b64decode(data))

    def upgrade(self, rig):
        """Opens the home and its store just as the release left them. Unlike a restore, this gives up nothing."""
        self.set_clock(rig)
        unpack_files(self.backup, rig.home)
        self.put_back_other_files(rig)
        load_dump(rig.store.connection, read_archive(self.backup))
        rig.redis.set(key("format"), self.number)
        open_format(rig.store.connection)
