"""Other programs' homes, and the commands that read them, run in this process."""

import json
import os

from typer.testing import CliRunner

from console.cli.app import build_app


def write_tree(root, files):
    """Anything but text is written as JSON."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def snapshot(root):
    return {
        path: (os.lstat(path).st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")
    }


def alone(rig, tmp_path, monkeypatch):
    """Makes the rig's home the command's, for a user who has no Hermes or OpenClaw."""
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))
    monkeypatch.setenv("PATH", os.defpath)
    for name in ("HERMES_HOME", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(name, raising=False)


def command(*args, code=0):
    done = CliRunner().invoke(build_app(), list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in args else done.output
