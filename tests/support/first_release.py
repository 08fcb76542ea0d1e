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
