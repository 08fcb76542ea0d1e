"""The code of release 0.1.0, from this repository's history."""

import subprocess
import sys
from pathlib import Path

import pytest

_COMMIT = "bf54096"
_ROOT = Path(__file__).parents[2]


def first_release(folder):
    """Unpacks it into the folder, and returns its `wakeline` command."""
    archive = subprocess.run(["git", "-C", _ROOT, "archive", _COMMIT], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy lacks the history of the first release")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    program = folder / "wakeline-0.1.0"
    program.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{sys.executable}" -P -m console "$@"\n')
    program.chmod(0o755)
    return program


def clone_first_release(folder):
    """Makes the folder a git checkout of it, as its users have."""
    if subprocess.run(["git", "-C", _ROOT, "cat-file", "-e", _COMMIT], capture_output=True).returncode:
        pytest.skip("this copy lacks the history of the first release")
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", _ROOT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", "-B", "release", _COMMIT], check=True)


def pull(checkout):
    """Brings such a checkout to this repository's last commit. Uncommitted changes do not come along."""
    subprocess.run(["git", "-C", checkout, "pull", "--quiet", "--ff-only", _ROOT, "HEAD"], check=True)
