"""Reads a text file, and turns each way in which that can fail into an error with a fix."""

from pathlib import Path

from wakeline.common.documents.encoding import decode
from wakeline.common.documents.limits import MAX_BYTES
from wakeline.common.errors import BadInput, quoted


def read_text(path: Path) -> str | None:
    """The file's text, or None if there is no such file."""
    data = read_bytes(path)
    if data is None:
        return None
    return decode(data, str(path))


def read_bytes(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            # A pipe or a device has no size to ask for, so read just enough to see that it is too large.
            return file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except IsADirectoryError:
        raise BadInput(f"{path} is a folder", "Give the path of a file.") from None
    except PermissionError:
        raise BadInput(
            f"{path} cannot be read: permission denied",
            "Let the user that runs Wakeline read the file and enter its folders.",
        ) from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}", "Check the path and the disk.") from None
    except ValueError:
        raise BadInput(f"{quoted(str(path))} is not a valid path", "Check the path.") from None
