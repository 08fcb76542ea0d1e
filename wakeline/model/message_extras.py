"""What a person's message has beside its text: its files, the message that it replies to, and what cannot be read."""

from pydantic import BaseModel, ConfigDict


class ChatFile(BaseModel):
    """A file as the platform announces it. Once it is downloaded, the run has a `RunFile` of the same name."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    name: str
    source: str  # what the platform's receiver needs to download it, such as an id
    type: str = ""  # its media type, if the platform tells
    size: int | None = None  # as the platform or the sender claims
    is_voice: bool = False  # the sender has spoken it, so its words count as typed ones
    is_quoted: bool = False  # it belongs to the message that this one replies to

    @property
    def label(self) -> str:
        """What stands for the file in a message's text."""
        return f"[file: {self.name}]"


class MessageExtras(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True)

    files: tuple[ChatFile, ...] = ()
    quote: str = ""  # the text of the message that it replies to, if the platform tells
    # Why the message gets no answer from the agent, in sentences. Its writer is sent them instead.
    problem: str = ""
    was_cut: bool = False  # its text was too long


NO_EXTRAS = MessageExtras()
