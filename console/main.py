"""The entry point of the `wakeline` command. Errors become text and exit codes here, and nowhere else."""

import gc
import io
import os
import sys

from wakeline.common.errors import BadInput, WakelineError


def main() -> None:
    # Imported modules are never garbage, and with the collector on, a short command spends a fifth of its time
    # scanning them. So it is off during the imports, and `freeze` keeps it away from them afterwards.
    gc.disable()
    from console.cli.app import build_app, command_in, hoist_profile, subcommand_in
    from console.cli.inside_try import held_back
    from console.cli.printing import printable

    args = hoist_profile(sys.argv[1:])
    app = build_app(command_in(args), subcommand_in(args))
    gc.freeze()
    gc.enable()

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if not all(map(_is_valid_utf8, sys.argv[1:])):
            raise BadInput("an argument is not valid UTF-8", "Check the terminal's encoding.")
        if held_back(command_in(args), args):
            return
        app(args=args, prog_name="wakeline")
    except WakelineError as error:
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


def _is_valid_utf8(argument: str) -> bool:
    """Python turns each byte of an argument that it cannot decode into a surrogate character."""
    return not any("\ud800" <= character <= "\udfff" for character in argument)
