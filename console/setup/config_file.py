"""Setting one section of config.yaml, with every other line left as the user wrote it."""

from pathlib import Path

import yaml

from wakeline.common.documents import decode, parse_document
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import field_name
from wakeline.config.home import write_private


def set_section(path: Path, name: str, values: dict[str, object] | str) -> None:
    """Its other fields stay. An empty value removes one."""
    path = path.resolve()
    text = decode(path.read_bytes(), str(path)) if path.exists() else ""
    document = parse_document(text, str(path))
    before = {field_name(key): value for key, value in document.items()} if isinstance(document, dict) else {}
    old = before.get(name)
    merged = values
    if isinstance(values, dict):
        both = {**old, **values} if isinstance(old, dict) else values
        merged = {key: value for key, value in both.items() if value or key not in values}
    section = yaml.safe_dump({name: merged}, sort_keys=False, allow_unicode=True)

    lines = text.splitlines(keepends=True)
    start = next((n for n, line in enumerate(lines) if line.lower().startswith(f"{name}:")), len(lines))
    end = start + 1
    for number in range(start + 1, len(lines)):
        if lines[number][0] not in " \t#\n":
            break
        end = number + 1 if lines[number].strip()[:1] not in ("", "#") else end
    head = "".join(lines[:start])
    new = (
        (f"{head.rstrip()}\n\n" if head.strip() and start == len(lines) else head)
        + section
        + "".join(lines[end:])
    )
    try:
        after = parse_document(new, str(path))
    except BadInput:
        after = None
    # Read back, as our YAML gives numbers and booleans as text.
    written = parse_document(section, str(path))
    wanted = before | written if isinstance(written, dict) else None
    if not isinstance(after, dict) or {field_name(key): value for key, value in after.items()} != wanted:
        raise WakelineError(
            f"{path} is laid out in a way that cannot be edited safely", f"Add this to it:\n{section}"
        )
    write_private(path, new)
