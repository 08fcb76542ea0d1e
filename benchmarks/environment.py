"""Installs the peers into an environment of their own, builds the job image, and describes the machine."""

import compileall
import os
import platform
import re
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / ".tools" / "peers"
_CONSTRAINTS = ROOT / "benchmarks" / "constraints.txt"
_NAMED = ("celery", "celery-redbeat", "APScheduler", "flower", "dramatiq", "saq", "hermes-agent")
# The peers get the same client, with the same parser in C, as Wakeline.
_PACKAGES = (*_NAMED, "redis", "hiredis", "tokenizers")


def prepare() -> None:
    stamp, pins = PEERS / "installed", _CONSTRAINTS.read_text()
    if not (stamp.exists() and stamp.read_text() == pins and (PEERS / "bin" / "python").exists()):
        print(f"Installing the peers into {PEERS}.", flush=True)
        venv.create(PEERS, with_pip=True, symlinks=True)
        pip = [str(PEERS / "bin" / "python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "--constraint", str(_CONSTRAINTS), *_PACKAGES], check=True)
        stamp.write_text(pins)
    # pip compiles what it installs, but not a checkout.
    for package in ("wakeline", "beat", "worker", "gateway_bridge", "console"):
        compileall.compile_dir(ROOT / package, quiet=1)


@cache
def job_image() -> str:
    image = os.environ.get("WAKELINE_TEST_IMAGE", "wakeline-test-base:1")
    subprocess.run([ROOT / "tests" / "build-image"], check=True)
    if not _output_of("docker", "image", "inspect", "--format", "{{.Id}}", image):
        raise RuntimeError("This row needs a Docker engine. Start one, or name only the other rows.")
    return image


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""


@cache
def describe() -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    redis = re.search(
        r"v=(\S+)", _output_of("redis-server", "--version") or _output_of("valkey-server", "--version")
    )
    docker, _, _ = _output_of("docker", "version", "--format", "{{.Server.Version}}").partition("+")
    pins = dict(re.findall(r"^(\S+)==(\S+)", _CONSTRAINTS.read_text(), re.MULTILINE))
    memory = psutil.virtual_memory().total / 2**30
    return {
        "Machine": f"{os.cpu_count()} cores of {cpu[1] if cpu else platform.machine()}, {memory:.0f} GiB",
        "Software": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Python {sys.version.split()[0]}, "
        f"Redis {redis[1] if redis else 'unknown'}, Docker {docker or 'none'}",
        "Peers": ", ".join(f"{name} {pins[name]}" for name in _NAMED),
    }
