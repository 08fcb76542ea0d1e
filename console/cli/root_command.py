"""The top-level `wakeline` command. It lists the commands under headings, and runs those that plugins add."""

from typing import Any

from typer.core import TyperGroup

from console.cli.argument_help import show_arguments_plainly
from console.cli.help_text import COMMAND_SECTIONS
from console.cli.printing import warn
from console.cli.scope import chosen_profile, profile_option
from console.command_names import ADDED_AFTER_FIRST_RELEASE
from wakeline.common.errors import WakelineError


class RootCommand(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        show_arguments_plainly(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(map(len, self.commands))
        summary_width = formatter.width - name_width - 4
        for heading, names in COMMAND_SECTIONS.items():
            rows = [
                (name.ljust(name_width), self.commands[name].get_short_help_str(summary_width))
                for name in names
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, *rest = args
        is_built_in = name in self.commands
        may_belong_to_plugin = not is_built_in or name in ADDED_AFTER_FIRST_RELEASE
        # `resilient_parsing` is set while the shell completes a word, and no plugin may run then.
        if may_belong_to_plugin and not name.startswith("-") and not ctx.resilient_parsing:
            profile_option.set(ctx.params.get("profile"))
            _offer_to_plugins(name, rest, is_built_in)
        return super().resolve_command(ctx, args)


def _offer_to_plugins(name: str, args: list[str], is_built_in: bool) -> None:
    """If a plugin has the command, runs it and exits."""
    from console.cli.plugin_commands import load_quietly, run_plugin_command

    try:
        profile = chosen_profile()
        plugins = load_quietly(profile)
    except WakelineError:
        if is_built_in:  # someone whose settings are broken must still be able to read the manual
            return
        raise
    if name in plugins.cli_commands:
        run_plugin_command(profile, plugins, name, args)
    if not is_built_in:
        for problem in plugins.problems:  # the command may belong to a plugin that did not load
            warn(problem)
