"""What the service of one home runs, whichever init system runs it."""

import hashlib
import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from console.processes import INVITATION
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.runtime.service import SUPERVISED

RESTART_SECONDS = 10
# More than `up` gives its children, all told, beyond the grace of running jobs.
_STOP_MARGIN = 180
_CARRIED = re.compile(
    r"(WAKELINE|DOCKER|LC)_\w+|PATH|PYTHONPATH|LANG|TZ|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
    r"|(?i:(https?|all|no)_proxy)",
    re.ASCII,
)
# The service works for all profiles, and the home remembers an invitation.
_NOT_CARRIED = (SUPERVISED, INVITATION, "WAKELINE_PROFILE")
# Any user can ask an init system for a service's variables, so they are in a private file that a shell reads.
_LOADER = '. "$0" && exec "$@"'


class ServiceCommand:
    def __init__(self, home: Home) -> None:
        self.home = home
        usual = home.root == Path("~/.wakeline").expanduser().resolve()
        self.name = "wakeline" + f"-{hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}" * (not usual)
        # Inside the home, because that is hidden from containers.
        self.variables_file = home.state / "service.env"

    @property
    def command(self) -> list[str]:
        script = Path(sys.executable).with_name("wakeline")
        program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "console"]
        return ["/bin/sh", "-c", _LOADER, str(self.variables_file), *program, "up"]

    @property
    def stop_seconds(self) -> int:
        return math.ceil(self.home.profile(DEFAULT_PROFILE).usable_settings.worker.grace) + _STOP_MARGIN

    def variables(self) -> dict[str, str]:
        """Those of this process that the service needs too."""
        carried = {n: v for n, v in os.environ.items() if _CARRIED.fullmatch(n) and n not in _NOT_CARRIED}
        return carried | {"WAKELINE_HOME": str(self.home.root)}

    def saved_variables(self) -> dict[str, str]:
        text = self.variables_file.read_text(encoding="utf-8") if self.variables_file.exists() else ""
        try:
            words = shlex.split(text, comments=True)
        except ValueError:  # an edit by hand left a quote open
            return {}
        return {name: value for name, equals, value in (word.partition("=") for word in words) if equals}


def as_script(variables: Mapping[str, str]) -> str:
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in sorted(variables.items()))
    return "# Written by `wakeline service install`.\n" + "".join(lines)
