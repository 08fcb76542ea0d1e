"""Splits a message into parts for its platform, and sends a part with the secrets in any error masked."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gateway_bridge.catalog import Catalog
from gateway_bridge.platform import Accepted, OutgoingFile, OutgoingPart, Part, Refused, TryLater
from gateway_bridge.sending.message_files import MissingFile, outgoing_file, with_file_lines
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask, secret_values, url_secrets
from wakeline.model.messages import Content, Member, MessageFile, digest
from wakeline.operations.context import Context

log = logging.getLogger(__name__)
_MAX_REASON = 400


@contextmanager
def masked_errors(platform: str, mask: Mask) -> Iterator[None]:
    """Turns every error into Refused or TryLater, and masks its text, since a server may echo a token in it."""

    def safe(text: str) -> str:
        return " ".join(mask.text(text).split())[:_MAX_REASON]

    try:
        yield
    except TryLater as error:
        raise TryLater(
            safe(error.cause), after=error.after, unsure=error.unsure, unreached=error.unreached
        ) from None
    except MissingFile:
        raise
    except (Refused, BadInput) as error:
        raise Refused(safe(error.cause), safe(error.fix)) from None
    except Exception as error:
        cause = safe(f"the adapter failed: {error!r}")
        log.error("%s: %s", platform, cause)
        raise TryLater(cause, unsure=True) from None


class PreparedMessage:
    """A message with its adapter and its parts. Making one raises Refused if the target is bad or not set up."""

    def __init__(
        self,
        context: Context,
        catalog: Catalog,
        content: Content,
        members: tuple[Member, ...],
        files: Sequence[OutgoingFile] = (),
    ) -> None:
        """`files` are sent beside those that the content names."""
        try:
            credentials = context.profile.credentials
            # Resolved again, since the platform may have been set up only after the message was made.
            target = context.routes.resolve(str(content.target))[0]
            self.platform = catalog.adapter(target.platform, credentials)
        except BadInput as error:
            raise Refused(error.cause, error.fix) from None
        self._carried = {outgoing_file(context, carried): carried for carried in content.files}
        self._files = [*self._carried, *files]
        self.content = content.model_copy(update={"target": target})
        # The files that the platform cannot take, each with the reason.
        self.not_taken: dict[OutgoingFile, str] = {}
        for file in self._files:
            why = self.platform.why_not_taken(target, file)
            if why:
                self.not_taken[file] = why
                self.content = with_file_lines(self.content, [file], why)
        self.files_taken = [file for file in self._files if file not in self.not_taken]
        self.parts = self.platform.parts(self.content)
        if self.files_taken:
            self.parts = self.platform.with_files(self.content, self.parts, self.files_taken)
        self._members = members
        secrets = secret_values(context.profile.env, presume=True) | secret_values(credentials, presume=False)
        self._mask = Mask(secrets | url_secrets(target.chat))

    def files_in(self, index: int) -> tuple[MessageFile, ...]:
        """The runs' files that one part shows."""
        return tuple(self._carried[file] for file in self.parts[index].files if file in self._carried)

    def send(self, index: int) -> Accepted:
        """Sends one part, or raises Refused or TryLater."""
        key = digest(self.content.id, index) if index else self.content.id
        return self._send_or_explain(self.parts[index], key)

    def _send_or_explain(self, part: Part, key: str) -> Accepted:
        """Sends a part. If a file of it is gone or is refused, a line that says so takes the file's place."""
        own_content = self.content.model_copy(update={"text": part.text})
        try:
            return self._send(part, key, self.content)
        except MissingFile as error:
            gone = replace(error.file, url=None, command=None)
            explained = with_file_lines(own_content, [gone], error.cause)
            others = tuple(file for file in part.files if file != error.file)
            if others:
                return self._send_or_explain(Part(explained.text, files=others), key)
        except Refused as error:
            # If no run keeps the file, the caller is waiting, and gets the error itself.
            if not any(file.command for file in part.files):
                raise
            explained = with_file_lines(own_content, part.files, error.cause)
        return self._send_without_files(explained, key)

    def _send_without_files(self, content: Content, key: str) -> Accepted:
        accepted = Accepted()
        for number, part in enumerate(self.platform.parts(content)):
            accepted = self._send(part, digest(key, "without files", number), content)
        return accepted

    def _send(self, part: Part, key: str, content: Content) -> Accepted:
        with masked_errors(content.target.platform, self._mask):
            accepted = self.platform.send(OutgoingPart(part, key, content, self._members, self._files))
        return accepted or Accepted()
