"""Removes the reasoning that a model writes into its reply, between tags such as <think> and </think>.

A tag in code, or one that a sentence speaks of, is part of the reply and stays.
"""

import re

# pydantic-ai would take <think> out of a reply even where it stands in code, and would pass on reasoning that is never
# closed as the reply. It is given these tags to look for instead, so that this file sees the text as it was written.
LIBRARY_TAGS = ("<earlier_thinking>", "</earlier_thinking>")

_THINK = r"(?:\w{1,12}[:_])?think(?:ing)?"  # also with a maker's prefix, as in <seed:think>
_OPEN = rf"<{_THINK}(?: [^<>\n]{{0,80}})?>|\[THINK\]|◁think▷|<\|channel>thought|<\|channel\|>analysis<\|message\|>"
_CLOSE = rf"</{_THINK}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>"
_CODE = r"```.*?```|~~~.*?~~~|``[^\n]{1,500}?``|`[^`\n]*`"
_FLAGS = re.IGNORECASE | re.DOTALL
_TAG_OR_CODE = re.compile(rf"{_CODE}|(?P<open>{_OPEN})|(?P<close>{_CLOSE})|(?P<final><final>)", _FLAGS)
_END_OF_REASONING = re.compile(rf"(?<!`)(?:{_CLOSE})", _FLAGS)
_START_OF_FINAL = re.compile(r"(?<!`)<final>", _FLAGS)
# A report in XML may use these names too, so they count only at the start of a reply.
_OPENING_BLOCK = re.compile(
    r"\s*<(thought|reasoning|reasoning_scratchpad)>.*?</\1>(?!\s*<(?!final>))", _FLAGS
)
_WHOLE_ANSWER = re.compile(r"\s*<answer>(.*)</answer>\s*", _FLAGS)
_FINAL_TAG = re.compile(r"(?<!`)</?final>", _FLAGS)
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|end|return|endoftext)\|>\s*$")
# What stands before a tag that a sentence speaks of: a word and a space, or an opening quote or bracket.
_IN_SENTENCE = re.compile(r"(?:[\w,:] |(?:^|\s)[\"'“‘(]|[「（])\Z")


def without_reasoning(reply: str) -> str:
    """The reply alone. It is empty if the model wrote nothing but reasoning."""
    opening = _OPENING_BLOCK.match(reply)
    if opening:
        reply = reply[opening.end() :]
    text = _END_OF_TURN.sub("", _without_tagged_parts(reply))
    answer = _WHOLE_ANSWER.fullmatch(text)
    if answer and text != reply:  # with no reasoning before it, the job may have asked for this tag
        return answer[1]
    return text


def _without_tagged_parts(reply: str) -> str:
    ends_with_final = reply.rstrip().lower().endswith("</final>")
    kept = ""
    position = 0
    while found := _TAG_OR_CODE.search(reply, position):
        kept += reply[position : found.start()]
        position = found.end()
        if not found.lastgroup or _IN_SENTENCE.search(kept[-2:]):
            kept += found[0]
        elif found[
            "close"
        ]:  # the server's template opened the reasoning, so all before this tag is reasoning
            kept = ""
        elif found["open"]:
            closing = _END_OF_REASONING.search(reply, position)
            if not closing:
                return _with_open_reasoning(kept, reply[found.start() :])
            position = closing.end()
        elif ends_with_final or not kept.strip():
            return _final_answer(reply[position:])
        else:  # this <final> is an element of some XML in the reply
            kept += found[0]
    return kept + reply[position:]


def _with_open_reasoning(before: str, rest: str) -> str:
    """The reply, if `rest` starts with a tag that is never closed. After other text, such a tag is text too."""
    final = _START_OF_FINAL.search(rest)
    if final:
        return _final_answer(rest[final.end() :])
    if before.strip():
        return before + rest
    return ""


def _final_answer(after_tag: str) -> str:
    inside, _, after = after_tag.partition("</final>")
    if re.match(_OPEN, after.lstrip(), _FLAGS):  # some models go on reasoning after their answer
        return inside
    return _FINAL_TAG.sub("", after_tag)
