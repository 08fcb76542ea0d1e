"""A real sshd on loopback, which lets in the holder of one new key."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.ntfy_server import free_port
from tests.support.waiting import until


@contextmanager
def sshd(folder):
    """Gives its port. The client's key is `folder`/key, and its list of known hosts is `folder`/hosts."""
    if not (program := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("It needs openssh-server.")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    key, port = folder / "key", free_port()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "hosts").write_text(f"[127.0.0.1]:{port} {key.with_suffix('.pub').read_text()}")
    (folder / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\n"
        f"PasswordAuthentication no\nPidFile {folder}/pid\nSetEnv PATH={Path(shutil.which('git')).parent}:/bin\n"
    )
    with subprocess.Popen([program, "-D", "-f", folder / "sshd"]) as server:
        try:
            until((folder / "pid").exists, what="sshd listens")
            yield port
        finally:
            server.terminate()
