"""The entry point of the `wakeline` command. Errors become text and exit codes here, and nowhere else."""

import gc
import io
import os
import sys

from console.cli.arguments import hoist_profile, split_profile
from console.cli.terminal import write
from console.listings.asking import listing_from_up
from wakeline.common.errors import BadInput, WakelineError


def main() -> None:
    # Imported modules are never garbage, and with the collector on, a short command spends a fifth of its time
    # scanning them. So it is off during the imports, and `freeze` keeps it away from them afterwards.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if not all(map(_is_valid_utf8, sys.argv[1:])):
            raise BadInput("an argument is not valid UTF-8", "Check the terminal's encoding.")
        _run(hoist_profile(sys.argv[1:]))
    except WakelineError as error:
        from console.cli.printing import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except BrokenPipeError:
        # The reader has gone, as in `wakeline cron list | head`. Stdout is sent to /dev/null, or Python's last
        # flush would print the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(
            f"Error: {where}{error.strerror or error}. Check the path, its rights and the disk.",
            file=sys.stderr,
        )
        sys.exit(1)


def _run(args: list[str]) -> None:
    listing = listing_from_up(args)
    if listing is not None:
        for kind, values in listing:
            write(kind, *values)
        return

    from console.cli.app import build_app
    from console.cli.inside_try import held_back

    _, words = split_profile(args)
    app = build_app(*words[:2])
    gc.freeze()
    gc.enable()
    if not held_back(args):
        app(args=args, prog_name="wakeline")


def _is_valid_utf8(argument: str) -> bool:
    """Python turns each byte of an argument that it cannot decode into a surrogate character."""
    return not any("\ud800" <= character <= "\udfff" for character in argument)
