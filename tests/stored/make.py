"""Makes the stored files of the current format, once: `python -m tests.stored.make`.

They stand for what a release has left on its users' disks, so none is ever written again. Beside a backup, a snapshot
and an export, there is the "shown" file, which has three parts:

- `profiles`: what the store showed;
- `given_out`: the URLs, tokens and buttons that others hold;
- `not_backed_up`: the home's files that a backup leaves out, in base64.
"""

import json
import re
import sys
import tarfile
import tempfile
from base64 import b64encode
from contextlib import chdir, closing
from io import BytesIO
from pathlib import Path

import pytest

from tests.stored import history, unfinished
from tests.stored.home import ENV, furnish, furnish_work
from tests.stored.settings import HOME_SETTINGS
from tests.stored.shown import shown
from tests.support.agent import AgentRig
from tests.support.items import ItemWatching
from tests.support.model import ScriptedModel
from tests.support.redis_server import RedisServer
from tests.support.rig import Rig
from wakeline.model.files import role_of
from wakeline.operations import backups, jobs
from wakeline.runtime.file_jobs import save_file_jobs
from wakeline.runtime.snapshots import write_snapshot
from wakeline.store.format import FORMAT

NAMES = [f"format-{FORMAT}{end}" for end in (".tar.gz", "-shown.json", "-snapshot.json", "-export.json")]
STATE_FILES = ("home-id", "token", "tokens.json", "snapshots/job-files/default.json")


def live(rig, agent, watching):
    """Fills the home and its store. Returns what has been given out."""
    history.upgrade(rig)
    furnish(rig, watching)
    furnish_work(rig)
    rig.configure(HOME_SETTINGS.replace("http://model.invalid/v1", agent.model.url))

    history.run_jobs(rig)
    history.gather_digests(rig)
    history.read_feed(rig, agent, watching)
    history.follow_chain(rig)
    history.answer_questions(rig, agent)
    history.receive_file(rig)
    history.change_jobs(rig)
    given_out = {
        "file_link": history.keep_files(rig, agent),
        "paths": history.take_requests(rig, agent),
        "alert": history.press_mute(rig, agent),
        "tokens": history.make_tokens(rig),
    }
    unfinished.leave_waiting(rig, agent, watching)
    unfinished.leave_running(rig)

    # The stored home must lead to no port of the machine that opens it.
    rig.configure(HOME_SETTINGS)
    rig.profile.env_file.write_text(ENV)
    unfinished.leave_services(rig)
    return given_out


def anonymous(data, home):
    """Without this machine's folder and ports. Lua's JSON has a backslash before each slash, and JSON in JSON more."""
    root = rb"\\*/".join(map(re.escape, bytes(home.root).split(b"/")))
    data = re.sub(rb"127\.0\.0\.1:\d+", b"server.invalid", data)
    return re.sub(root, b"/home/ada/.wakeline", data)


def copy_anonymously(source, home):
    copy = BytesIO()
    with tarfile.open(source) as old, tarfile.open(fileobj=copy, mode="w:gz") as new:
        for member in old:
            data = anonymous(old.extractfile(member).read(), home) if member.isfile() else b""
            member.size = len(data)
            member.uid = member.gid = 1000
            member.uname = member.gname = "ada"
            new.addfile(member, BytesIO(data))
    return copy.getvalue()


def not_backed_up(rig):
    paths = [rig.home.state / name for name in STATE_FILES]
    paths += [path for path in sorted(rig.profile.files.glob("*/*")) if role_of(path.name) != "output"]
    return {
        str(path.relative_to(rig.home.root)): b64encode(anonymous(path.read_bytes(), rig.home)).decode()
        for path in paths
    }


def as_lines(value, levels):
    """JSON in which only the outer levels are spread over lines, so that each job and each run has one line."""
    if levels == 0 or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    lines = [f"{json.dumps(name)}:{as_lines(each, levels - 1)}" for name, each in value.items()]
    return "{\n" + ",\n".join(lines) + "\n}"


def stored_files(rig, given_out):
    """The contents of the files, in the order of NAMES."""
    backups.back_up(rig.home, Path("backup"))
    write_snapshot(rig.home, rig.store)
    save_file_jobs(rig.profile, rig.store)
    (snapshot,) = rig.home.state.glob("snapshots/jobs-*.json")
    facts = {"profiles": shown(rig), "given_out": given_out, "not_backed_up": not_backed_up(rig)}
    texts = [
        as_lines(facts, 4) + "\n",
        snapshot.read_text(),
        json.dumps(jobs.export_jobs(rig.context), ensure_ascii=False, indent=2) + "\n",
    ]
    return [copy_anonymously("backup", rig.home), *(anonymous(text.encode(), rig.home) for text in texts)]


def main():
    paths = [Path(__file__).with_name(name) for name in NAMES]
    if there := [path.name for path in paths if path.exists()]:
        sys.exit(f"{', '.join(there)}: a stored file is never written again.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), RedisServer() as redis:
        patch = pytest.MonkeyPatch()
        patch.setenv("WAKELINE_MACHINE", "box")
        rig = Rig(redis.url, Path(folder) / "home", patch)
        with (
            ScriptedModel() as model,
            closing(AgentRig(rig, model)) as agent,
            ItemWatching(rig, patch) as watching,
        ):
            watching.parse_in_this_process()
            made = stored_files(rig, live(rig, agent, watching))
    for path, data in zip(paths, made, strict=True):
        path.write_bytes(data)


if __name__ == "__main__":
    main()
