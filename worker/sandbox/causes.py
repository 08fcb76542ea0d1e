"""The errors for a command that did not start or did not finish, in the same words for both runtimes."""

from pathlib import Path

from wakeline.common.errors import WakelineError, quoted

BASH = "/bin/bash"


def reported_fault(name: str, program: str, where: str) -> WakelineError:
    """The error for the report of a container's /bin/sh that it could not start the program."""
    if name == "missing" and program == BASH:
        return WakelineError(
            f"There is no {BASH} {where}",
            "Set `shell: /bin/sh` on the job, or for a script `interpreter: /bin/sh`.",
        )
    if name == "missing":
        return no_program(program, where)
    if name == "mode":
        return not_executable(program)
    return no_interpreter(program, where)


def no_program(program: str, where: str) -> WakelineError:
    return WakelineError(
        f"There is no such program {where}: {quoted(program, 200)}",
        "Check its name and the job's PATH, or install it.",
    )


def no_interpreter(program: str, where: str) -> WakelineError:
    return WakelineError(
        f"The interpreter that {quoted(program, 200)} needs is missing {where}",
        "Check its #! line, also for Windows line endings, or install the interpreter.",
    )


def not_executable(program: str) -> WakelineError:
    return WakelineError(
        f"{quoted(program, 200)} is not executable",
        "Give it a run bit with `chmod +x`, or name its interpreter before it.",
    )


def too_long() -> WakelineError:
    return WakelineError(
        "The argument list is too long: the command and its variables are more than the system takes",
        "Put the long text in a file or a script.",
    )


def no_folder(cwd: Path) -> WakelineError:
    return WakelineError(f"The job's folder {cwd} does not exist", "Create it, or change the job's `cwd`.")


def closed_folder(cwd: Path) -> WakelineError:
    return WakelineError(
        f"The job's folder {cwd} cannot be entered", "Check its owner and mode, or change the job's `cwd`."
    )


def out_of_memory(limit: int) -> WakelineError:
    return WakelineError(
        f"The command ran out of memory at its limit of {limit / 2**20:.0f} MB",
        "Raise the job's `memory`, or `sandbox.memory` in config.yaml. Files in /tmp and HOME count too.",
    )


def process_limit(limit: int) -> WakelineError:
    return WakelineError(
        f"The command hit its process limit of {limit}, threads included",
        "Start fewer at once, or raise `sandbox.processes` in config.yaml.",
    )


def system_refused(error: OSError) -> WakelineError:
    return WakelineError(
        f"The worker could not run the command: {error}",
        "Check the machine's free memory and disk, and the worker's limits on processes and open files.",
    )
