"""The headings of `wakeline --help`, and the examples at the end of a command's help."""

# Every top-level command is under one heading. The reference page has the same order.
COMMAND_SECTIONS = {
    "Everyday": ("cron", "runs", "status", "doctor", "spend", "dashboard", "docs"),
    "Setting up": ("up", "setup", "service", "migrate"),
    "Chats and wakes": ("chat", "pulse", "event", "send", "outbox"),
    "Managing a home": ("backup", "restore", "profile", "plugins", "worker"),
    "For other programs": ("token", "schema", "mcp", "flower"),
    "Single services, which `up` runs for you": ("beat", "bridge", "serve", "redis"),
}
BUILT_IN_COMMANDS = frozenset(name for names in COMMAND_SECTIONS.values() for name in names)
# Typer fills each paragraph to the terminal's width, unless the paragraph starts with \b.
_EXAMPLES_HEADING = "\b\nExamples:\n"


def examples(*command_lines: str) -> str:
    """Returns an `epilog` for a command. A test parses every example, and runs those that it can."""
    return _EXAMPLES_HEADING + "\n".join(f"  {line}" for line in command_lines)


def examples_in(epilog: str | None) -> list[str]:
    """Returns the command lines that `examples` has made this epilog from."""
    if not epilog:
        return []
    return [line.strip() for line in epilog.removeprefix(_EXAMPLES_HEADING).splitlines()]
