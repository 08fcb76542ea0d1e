"""Fills a hook's message with values from its request, in Jinja's sandbox. Import it only when it is needed."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.model.jobs import Job

_NAMES = ("payload", "event")
_MAX_MESSAGE = 100_000
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


class _Missing(ChainableUndefined):
    """A field that the request lacks. `if` and `default` may ask for it, but printing it is an error."""

    __slots__ = ()
    __str__ = Undefined._fail_with_undefined_error


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`payload.items` is the field of that name, and never the method of Python's dict."""
        if isinstance(obj, Mapping):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping) and argument not in obj:
            return self.undefined(f"the request has no field {quoted(argument)}")
        return super().getitem(obj, argument)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def _as_markdown(value: object) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _as_text(value))


def _sandbox_for(text_format: str) -> _Sandbox:
    finalize = _as_markdown if text_format == "markdown" else _as_text
    return _Sandbox(undefined=_Missing, finalize=finalize, trim_blocks=True)


@lru_cache(maxsize=256)
def _compiled(text: str, text_format: str) -> Template:
    return _sandbox_for(text_format).from_string(text)


def check_template(job: Job) -> None:
    try:
        names = meta.find_undeclared_variables(_sandbox_for(job.format).parse(job.text or ""))
    except TemplateSyntaxError as error:
        cause = f"line {error.lineno} is not a valid template: {(error.message or '').rstrip('.')}"
        raise BadInput(cause, "Write a value like {{ payload.repository.name }}.", field="text") from None
    except RecursionError:
        raise BadInput("the template is nested too deeply", "Simplify it.", field="text") from None
    for name in sorted(names.difference(_NAMES)):
        fix = suggestion(name, _NAMES) or f"A field of the request is written {{{{ payload.{name} }}}}."
        raise BadInput(f"the template has no value {quoted(name)}", fix, field="text")


def filled_text(job: Job, payload: object, event: str) -> str:
    text = ""
    try:
        for piece in _compiled(job.text or "", job.format).generate(payload=payload, event=event):
            text += piece
            if len(text) > _MAX_MESSAGE:
                text = f"{text[:_MAX_MESSAGE]}\n[cut at {_MAX_MESSAGE:,} characters]"
                break
    except Exception as error:  # a template can raise whatever its filters and operators do
        fix = "For a field that may be missing, write {{ payload.NAME | default('') }}."
        raise WakelineError(f"its text cannot be filled in: {str(error)[:200]}", fix) from None
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
