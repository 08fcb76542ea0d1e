"""Where a script would behave otherwise than it did under Hermes, though its job is imported as it stands."""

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
    """Empty if it is not a text file that can be read."""
    with suppress(OSError, ValueError):
        return (read_text(path) or "") if path.is_file() else ""
    return ""


def clock_of(home: HermesHome) -> dict[str, str]:
    """Hermes's `timezone` moves its schedule only, so a script's `date` was the machine's."""
    zone = machine_zone().key
    return {"TZ": zone} if home.zone not in ("", zone) and "TZ" not in home.env else {}


def masked_variables(home: HermesHome, sources: Iterable[str]) -> Iterator[str]:
    """A value that is masked only because .env might hold secrets under any name."""
    used = {word for source in sources for word in re.findall(r"\w+", source)}
    variables = ({name: home.env[name]} for name in home.script_variables if name in used)
    if names := [
        name
        for one in variables
        if secret_values(one, presume=True) and not secret_values(one, presume=False)
        for name in one
    ]:
        yield (
            f"Where a script prints {', '.join(names[:10])}, the message has {MASK}, as for any long value "
            "in .env. If that is no secret, move it from .env to its job: `cron update JOB --env NAME=VALUE`."
        )


def files_left_beside(script: Path, source: str, workdir: str) -> Iterator[str]:
    """Hermes 0.19 runs a script in its own folder, whatever `workdir` says."""
    with suppress(OSError, ValueError):
        named = set(re.findall(r"""(?:^|[\s"'<>=]|\./)([\w-][\w.-]*)""", source)) - {script.name}
        folder = Path(workdir).expanduser()
        beside = sorted(n for n in named & set(os.listdir(script.parent)) if not (folder / n).exists())
        if beside:
            yield (
                f"cwd: its script runs in its `workdir`, and names {beside[0]}, which lies beside the script. "
                "Hermes 0.19 ran it in the script's own folder; `cron update --cwd` sets that."
            )
