"""The `wakeline` command, with a claim that every copy of a message wins."""

import os
import sys

from console.main import main
from wakeline.store import connection, scripts

_GUARD = "if run.status ~= 'queued' or not run.number then return false end"

if __name__ == "__main__":
    assert _GUARD in scripts.script_source("claim")
    connection.script_source = lambda name: scripts.script_source(name).replace(_GUARD, "")
    # A worker that is up before the beat starts itself anew, and must come back without the claim too.
    execv = os.execv
    os.execv = lambda *_: execv(sys.executable, sys.orig_argv)
    main()
