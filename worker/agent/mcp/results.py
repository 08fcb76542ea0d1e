"""Turns the result of an MCP tool into text for the model."""

import json

from mcp import types


def result_text(result: types.CallToolResult) -> str:
    texts = [_block_text(block) for block in result.content]
    parts = [text for text in texts if text]
    structured = result.structured_content
    if structured is not None and not _is_in_text(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts)


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return f"[{block.type}, not shown: {block.mime_type}, {_size(block.data)}]"
        case types.ResourceLink():
            about = f" ({block.description})" if block.description else ""
            return f"[link to {block.name}: {block.uri}{about}]"
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[resource {resource.uri}]\n{resource.text}"
    return f"[resource {resource.uri}, not shown: {resource.mime_type or 'binary'}, {_size(resource.blob)}]"


def _size(base64: str) -> str:
    return f"{len(base64.rstrip('=')) * 3 // 4:,} bytes"


def _is_in_text(structured: object, parts: list[str]) -> bool:
    """Whether the text parts only say the same. Servers often send both, and the SDK wraps a bare value in `result`."""
    for values in (parts, [_parsed(part) for part in parts]):
        if structured == {"result": values} or any(structured in (one, {"result": one}) for one in values):
            return True
    return False


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
