"""The name, command and variables of a home's service. They are the same under systemd and launchd."""

import hashlib
import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from console.processes import INVITATION, own_command
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.runtime.service import SUPERVISED

RESTART_SECONDS = 10
# Seconds that a stop may take beyond `worker.grace`, while `up` waits for each of its children to end.
_STOP_MARGIN = 180
# The variables that are copied from the installing shell to the service.
_CARRIED = re.compile(
    r"(WAKELINE|DOCKER|LC)_\w+|PATH|PYTHONPATH|LANG|TZ|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
    r"|(?i:(https?|all|no)_proxy)",
    re.ASCII,
)
# The service needs no profile, since it works for all of them, and no invitation, since the home remembers it.
_NOT_CARRIED = (SUPERVISED, INVITATION, "WAKELINE_PROFILE")
# Any user can ask an init system for a service's variables, so they are in a private file that a shell reads.
_LOADER = '. "$0" && exec "$@"'


class ServiceCommand:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.name = "wakeline"
        if home.root != Path("~/.wakeline").expanduser().resolve():
            path_hash = hashlib.sha256(os.fsencode(home.root)).hexdigest()
            self.name += f"-{path_hash[:8]}"
        # This file is kept inside the home, which containers cannot see.
        self.variables_file = home.state / "service.env"

    @property
    def command(self) -> list[str]:
        script = Path(sys.executable).with_name("wakeline")
        up = [str(script), "up"] if script.exists() else own_command("up")
        return ["/bin/sh", "-c", _LOADER, str(self.variables_file), *up]

    @property
    def stop_seconds(self) -> int:
        return math.ceil(self.home.profile(DEFAULT_PROFILE).usable_settings.worker.grace) + _STOP_MARGIN

    def variables(self) -> dict[str, str]:
        """The variables of this process that the service needs too."""
        carried = {
            name: value
            for name, value in os.environ.items()
            if _CARRIED.fullmatch(name) and name not in _NOT_CARRIED
        }
        return carried | {"WAKELINE_HOME": str(self.home.root)}

    def saved_variables(self) -> dict[str, str]:
        """The variables that the last `install` wrote."""
        if not self.variables_file.exists():
            return {}
        text = self.variables_file.read_text(encoding="utf-8")
        try:
            words = shlex.split(text, comments=True)
        except ValueError:  # an edit by hand left a quote open
            return {}
        return dict(word.split("=", 1) for word in words if "=" in word)


def as_script(variables: Mapping[str, str]) -> str:
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in sorted(variables.items()))
    return "# Written by `wakeline service install`.\n" + "".join(lines)
