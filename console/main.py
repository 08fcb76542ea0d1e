"""The `wakeline` command. Errors become text and exit codes here, and nowhere else."""

import gc
import io
import os
import sys

from wakeline.common.errors import BadInput, WakelineError


def main() -> None:
    # What is imported lives until the end. Searching it for garbage took a fifth of a short command's time.
    gc.disable()
    from console.cli.app import app, hoist_profile
    from console.cli.printing import printable

    gc.freeze()
    gc.enable()

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if any("\ud800" <= character <= "\udfff" for word in sys.argv[1:] for character in word):
            raise BadInput("an argument is not valid UTF-8", "Check the terminal's encoding.")
        app(args=hoist_profile(sys.argv[1:]), prog_name="wakeline")
    except WakelineError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(
            f"Error: {where}{error.strerror or error}. Check the path, its rights and the disk.",
            file=sys.stderr,
        )
        sys.exit(1)
