"""Shows arguments in `--help` as the manual writes them: `SCHEDULE`, where Typer has `{schedule}` and `<str>`."""

from typing import Any

from typer.core import TyperArgument


class _PlainArgument(TyperArgument):
    @property
    def _word(self) -> str:
        return (self.metavar or str(self.name).upper()).strip("[]")

    def get_usage_pieces(self, ctx: Any) -> list[str]:
        if self.required:
            return [self._word]
        return [f"[{self._word}]"]

    def get_help_record(self, ctx: Any) -> tuple[str, str] | None:
        record = super().get_help_record(ctx)
        if record is None:
            return None
        return self._word, record[1]


def show_arguments_plainly(command: Any) -> None:
    """Changes the arguments of a command and of its subcommands. Typer has no setting for their class."""
    for parameter in command.params:
        if isinstance(parameter, TyperArgument):
            parameter.__class__ = _PlainArgument
    for subcommand in getattr(command, "commands", {}).values():
        show_arguments_plainly(subcommand)
