"""Finds the ways in which an imported script would behave differently here than it did under Hermes."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.hermes_home import HermesHome
from wakeline.common.documents.files import read_text
from wakeline.common.masking import MASK, secret_values
from wakeline.schedules.zones import machine_zone


def source_of(path: Path) -> str:
    """A script's text. Empty if it is not a text file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            return read_text(path) or ""
    return ""


def zone_variable(home: HermesHome) -> dict[str, str]:
    """The TZ that keeps a script on the machine's clock, if it needs one.

    Hermes's `timezone` applies to its schedules only, so a script's `date` showed the machine's time.
    """
    zone = machine_zone().key
    if home.zone in ("", zone) or "TZ" in home.env:
        return {}
    return {"TZ": zone}


def masked_variables(home: HermesHome, sources: Iterable[str]) -> Iterator[str]:
    """Warns of variables that the scripts use, and that will be masked in output though they do not look secret.

    Wakeline masks every long value of .env, because a secret may have any name.
    """
    used = {word for source in sources for word in re.findall(r"\w+", source)}
    names = []
    for name in home.script_variables:
        variable = {name: home.env[name]}
        if (
            name in used
            and secret_values(variable, presume=True)
            and not secret_values(variable, presume=False)
        ):
            names.append(name)
    if names:
        yield (
            f"Where a script prints {', '.join(names[:10])}, the message has {MASK}, as for any long value "
            "in .env. If that is no secret, move it from .env to its job: `cron update JOB --env NAME=VALUE`."
        )


def files_left_beside(script: Path, source: str, workdir: str) -> Iterator[str]:
    """Warns if a script names a file that lies beside it, and not in the job's `workdir`.

    Hermes 0.19 ignores `workdir` and runs a script in its own folder, so the script found that file there.
    """
    with suppress(OSError, ValueError):
        named = set(re.findall(r"""(?:^|[\s"'<>=]|\./)([\w-][\w.-]*)""", source)) - {script.name}
        folder = Path(workdir).expanduser()
        beside = sorted(n for n in named & set(os.listdir(script.parent)) if not (folder / n).exists())
        if beside:
            yield (
                f"cwd: its script runs in its `workdir`, and names {beside[0]}, which lies beside the script. "
                "Hermes 0.19 ran it in the script's own folder; `cron update JOB --cwd PATH` sets that."
            )
