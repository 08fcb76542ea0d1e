"""Reads job files, settings and `.env`, in the encodings and dialects that people really save them in."""

from wakeline.common.documents.encoding import decode
from wakeline.common.documents.env import read_env
from wakeline.common.documents.limits import MAX_BYTES
from wakeline.common.documents.parsing import parse_document, read_document

__all__ = ["MAX_BYTES", "decode", "parse_document", "read_document", "read_env"]
