"""Makes the files of a message ready for an adapter, and words the line that stands in for one that is not sent."""

from collections.abc import Iterable
from typing import BinaryIO

from gateway_bridge.deciding.wording import as_markdown
from gateway_bridge.platform import OutgoingFile, Refused, TryLater
from wakeline.common.errors import StoreUnavailable
from wakeline.model.files import shown_size
from wakeline.model.messages import Content, MessageFile
from wakeline.operations.context import Context
from wakeline.operations.files import download_command, file_link
from wakeline.runtime.run_files import FileGone, RunFiles


class MissingFile(Refused):
    """The file is no longer kept, so a link to it would be of no use."""

    def __init__(self, file: OutgoingFile, fix: str) -> None:
        super().__init__("it is no longer kept", fix)
        self.file = file


def outgoing_file(context: Context, carried: MessageFile) -> OutgoingFile:
    file = carried.file

    def open_file() -> BinaryIO:
        try:
            return RunFiles(context.profile, context.store, carried.job_id, carried.run_id).open(file)
        except FileGone as error:
            raise MissingFile(outgoing, error.fix) from None
        except StoreUnavailable as error:
            raise TryLater(error.cause) from None

    try:
        url = file_link(context, carried.run_id, file.name)
    except StoreUnavailable as error:
        raise TryLater(error.cause, unreached=True) from None
    command = download_command(context.profile.name, carried.run_id, file.name)
    outgoing = OutgoingFile(file.name, file.type, file.size, open_file, url, command)
    return outgoing


def with_file_lines(content: Content, files: Iterable[OutgoingFile], why: str) -> Content:
    """The content with a line for each file, which says why it was not sent and where to get it."""
    is_markdown = content.format == "markdown"
    shown = as_markdown if is_markdown else str
    lines = []
    for file in files:
        line = shown(f"{file.name} ({shown_size(file.size)}) was not sent: {why.rstrip('.')}.")
        if file.url:
            line += f" Get it at <{file.url}>" if is_markdown else f" Get it at {file.url}"
        elif file.command:
            line += shown(f" Get it with: {file.command}")
        lines.append(line)
    return content.model_copy(update={"text": "\n\n".join(filter(None, [content.text, *lines]))})
