"""Finds the profile and the command among the arguments, before Typer is loaded."""

# The value of these options may be any text, even `-p`.
_TAKE_ANY_TEXT = ("--arg", "--args", "--command", "--text", "--name", "--message", "-m")
_PROFILE_OPTIONS = ("-p", "--profile")


def hoist_profile(args: list[str]) -> list[str]:
    """Moves `-p NAME` to the front, where Typer expects it, so that users can write it anywhere."""
    for index, word in enumerate(args):
        before, after = args[:index], args[index + 1 :]
        if word == "--":
            break
        if before and before[-1] in _TAKE_ANY_TEXT:
            continue
        if word.startswith("--profile="):
            return [*word.split("=", 1), *before, *after]
        if word in _PROFILE_OPTIONS and after:
            name, *rest = after
            return [word, name, *before, *rest]
    return args


def split_profile(args: list[str]) -> tuple[str | None, list[str]]:
    """The profile's name, if one is given, and the other words of arguments that `hoist_profile` has arranged."""
    if len(args) > 1 and args[0] in _PROFILE_OPTIONS:
        return args[1], args[2:]
    return None, args
