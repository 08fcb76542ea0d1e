"""Reads a message that was written in Telegram's rich editor. It has no `text`, but a tree of blocks."""

from typing import Any

from gateway_bridge.platforms.telegram.media import Fields, described, files_in
from wakeline.model.message_extras import ChatFile


class RichMessage:
    """The blocks as Markdown, and their files. A kind of block that is new to us still gives its text."""

    def __init__(self, rich_message: Fields, bot: Fields) -> None:
        self._bot = bot
        self.files: list[ChatFile] = []
        self.mentions_bot = False
        self.text = self._blocks(rich_message.get("blocks", ()))

    def _blocks(self, blocks: list[Fields], between: str = "\n\n") -> str:
        return between.join(filter(None, map(self._block, blocks))).strip()

    def _block(self, block: Fields) -> str:
        kind = block.get("type")
        if kind == "anchor":
            return ""
        if kind == "divider":
            return "---"
        if kind == "list":
            return "\n".join(map(self._item, block.get("items", ())))
        files = files_in(block)
        self.files += files
        parts = [
            described(block),
            self._inline(block.get("summary")),
            self._inline(block.get("text") or block.get("expression") or block.get("buttons")),
            self._blocks(block.get("blocks", ())),
            *map(self._row, block.get("cells", ())),
            self._inline(block.get("caption")),
            self._inline(block.get("credit")),
        ]
        text = "\n".join(filter(None, parts))
        if kind == "heading":
            return f"{'#' * block.get('size', 1)} {text}"
        if kind == "pre":
            return f"```{block.get('language', '')}\n{text}\n```"
        if kind in ("blockquote", "expandable_blockquote", "pullquote"):
            return "> " + text.replace("\n", "\n> ")
        if not (text or files or kind in ("paragraph", "collage", "slideshow")):
            return f"[{kind}]"
        return text

    def _item(self, item: Fields) -> str:
        label = item.get("label") or "-"
        if item.get("has_checkbox"):
            label += " [x]" if item.get("is_checked") else " [ ]"
        text = self._blocks(item.get("blocks", ()), "\n")
        return f"{label} " + text.replace("\n", "\n  ")

    def _row(self, cells: list[Fields]) -> str:
        return f"| {' | '.join(map(self._inline, cells))} |"

    def _inline(self, text: Any) -> str:
        """A rich text is a string, a list of rich texts, or an object that wraps one."""
        if isinstance(text, list):
            return "".join(map(self._inline, text))
        if not isinstance(text, dict):
            return str(text or "")
        inner = (
            text.get("text") or text.get("expression") or text.get("alternative_text") or text.get("button")
        )
        words = self._inline(inner)
        name = f"@{self._bot['username']}".lower()
        match text.get("type"):
            case "mention" | "text_mention" if (
                words.lower() == name or text.get("user", {}).get("id") == self._bot["id"]
            ):
                self.mentions_bot = True
                return ""
            case "bot_command" if words.lower().endswith(name):
                self.mentions_bot = True
                return words[: -len(name)]
            case "url" if text.get("url") != words:
                return f"{words} ({text.get('url')})"
            case "code":
                return f"`{words}`"
            case "strikethrough":
                return f"~~{words}~~"
        return " ".join(filter(None, [words, self._inline(text.get("credit"))]))
