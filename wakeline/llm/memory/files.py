"""The built-in memory provider: MEMORY.md and USER.md, with a line of `§` between entries."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wakeline.common.documents.encoding import plain_lines
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import locked, write_private
from wakeline.llm.memory.provider import MemoryEdit, MemoryTarget

_SEPARATOR = "\n§\n"
_SEPARATOR_LINE = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)


@dataclass(frozen=True)
class _File:
    name: str
    heading: str
    limit: int  # characters; every model call pays for them


_FILES: dict[MemoryTarget, _File] = {
    "memory": _File("MEMORY.md", "Your notes from earlier runs", 8000),
    "user": _File("USER.md", "What you know of the user", 4000),
}
LIMITS = {file.name: file.limit for file in _FILES.values()}


# A function that is given the current entries, and returns the one to take out and the one to put in.
Change = Callable[[list[str]], tuple[str | None, str | None]]


def entries_after(entries: list[str], edit: MemoryEdit) -> list[str]:
    """The entries after an edit. If the old entry is already gone, the new one is still added."""
    changed = [edit.new if entry == edit.old else entry for entry in entries]
    return list(dict.fromkeys(filter(None, [*changed, edit.new])))


class FileMemory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def recall(self, prompt: str) -> str:
        parts = []
        for target, file in _FILES.items():
            text = _SEPARATOR.join(self._entries(target))
            if len(text) > file.limit:  # it was edited by hand
                text = (
                    f"{text[: file.limit]}\n[{file.name} is over {file.limit:,} characters, and is cut here.]"
                )
            if text:
                parts.append(f"{file.heading}:\n{text}")
        return "\n\n".join(parts)

    def add(self, target: MemoryTarget, content: str) -> str:
        new = _entry(content)
        return self._change(target, lambda entries: (None, new))

    def replace(self, target: MemoryTarget, old_text: str, content: str) -> str:
        new = _entry(content)
        return self._change(target, lambda entries: (_matching(entries, old_text), new))

    def remove(self, target: MemoryTarget, old_text: str) -> str:
        return self._change(target, lambda entries: (_matching(entries, old_text), None))

    def apply(self, edit: MemoryEdit) -> None:
        """Applies an edit from another machine. It was accepted there, so the size limit must not drop it now."""
        self._change(edit.target, lambda entries: (edit.old, edit.new), limited=False)

    def everything(self) -> dict[MemoryTarget, list[str]]:
        return {target: self._entries(target) for target in _FILES}

    def _entries(self, target: MemoryTarget) -> list[str]:
        parts = _SEPARATOR_LINE.split(read_text(self._folder / _FILES[target].name) or "")
        return list(dict.fromkeys(filter(None, map(str.strip, parts))))

    def _plan(
        self, target: MemoryTarget, change: Change, limited: bool
    ) -> tuple[MemoryEdit, str | None, str]:
        """The edit, the file's new text if it differs, and the answer for the model."""
        file, entries = _FILES[target], self._entries(target)
        edit = MemoryEdit(target, *change(entries))
        before, after = _SEPARATOR.join(entries), _SEPARATOR.join(entries_after(entries, edit))
        if limited and len(after) > max(file.limit, len(before)):
            raise WakelineError(
                f"{file.name} would hold {len(after):,} characters, and its limit is {file.limit:,}",
                "Shorten this entry, or first replace or remove others.",
            )
        size = f"{file.name} holds {len(after):,} of {file.limit:,} characters."
        if after == before:
            return edit, None, f"It was there already. {size}"
        return edit, after, f"Done. {size}"

    def _change(self, target: MemoryTarget, change: Change, *, limited: bool = True) -> str:
        path = self._folder / _FILES[target].name
        try:
            self._folder.mkdir(exist_ok=True)
            # Profiles may share a file through a link, and must then share its lock.
            path = path.resolve()
            with locked(path.with_name(f"{path.name}.lock")):
                _, text, answer = self._plan(target, change, limited)
                if text is not None:
                    write_private(path, f"{text}\n" if text else "")
        except OSError as error:
            raise WakelineError(f"{path} cannot be written: {error.strerror}", "Check the disk.") from None
        return answer


def _entry(content: str) -> str:
    """The content as a clean entry, or BadInput."""
    entry = plain_lines(content).encode(errors="replace").decode().strip()
    if not entry:
        raise BadInput("it is empty", "Give the text to remember.", field="content")
    if "\0" in entry or _SEPARATOR_LINE.search(entry):
        raise BadInput("it holds a NUL, or a line with only §", "Save one entry at a time.", field="content")
    return entry


def _matching(entries: list[str], old_text: str) -> str:
    """The entry that equals `old_text`, or else the only one that contains it."""
    part = plain_lines(old_text).strip()
    if part in entries:
        return part
    found = [entry for entry in entries if part and part in entry]
    if len(found) == 1:
        return found[0]
    cause = f"no entry contains {quoted(part)}"
    if found:
        cause = f"{len(found)} entries contain {quoted(part)}"
    if not entries:
        raise BadInput(cause, "There are no entries.", field="old_text")
    candidates = found or entries
    shown = "; ".join(map(quoted, candidates[:20]))
    raise BadInput(cause, f"Give a part of just one of these: {shown}", field="old_text")
