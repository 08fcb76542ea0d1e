"""Draws the comparisons as an SVG: a pair of bars for each, on a scale of its own."""

from collections.abc import Iterator, Sequence
from html import escape
from statistics import median

from benchmarks.figures import OURS, Comparison, with_unit

_WIDTH, _BARS_LEFT, _BARS_WIDTH = 820, 210, 480
_TOP, _PAIR_HEIGHT, _BAR_HEIGHT, _LABEL_WIDTH = 48, 68, 14, 110
# The chart paints its own background, since a page's theme need not be the one that the browser reports.
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 } .ground { fill: #fff }
.work { font-weight: 600 } .note { fill: #59636e }
.ours { fill: #0969da } .peer { fill: #9aa4af } .target { stroke: #bc4c00; stroke-width: 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .ground { fill: #0d1117 } .note { fill: #9198a1 }
  .ours { fill: #4493f8 } .peer { fill: #656c76 } .target { stroke: #f0883e }
}
"""


def _text(x: float, y: float, text: str, kind: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}" text-anchor="{anchor}">{escape(text)}</text>'


def _target(x: float, y: float) -> str:
    return f'<path class="target" d="M{x:.0f} {y - 2}v{_BAR_HEIGHT + 4}"/>'


def _pair(c: Comparison, top: int) -> Iterator[str]:
    bars = ((OURS, median(c.ours), "ours"), (c.rival, median(c.peers[c.rival]), "peer"))
    scale = _BARS_WIDTH / max(c.limit, *(value for _, value, _ in bars))
    yield _text(16, top + 12, c.work.replace("`", ""), "work")
    notes = []
    if c.goal == "times the rate":
        notes.append("more is better")
    if not c.holds:
        notes.append("missed")
    yield _text(_WIDTH - 16, top + 12, ", ".join(notes), "note", "end")
    target = c.limit * scale
    for line, (name, value, kind) in enumerate(bars):
        y, length = top + 21 + line * (_BAR_HEIGHT + 4), max(value * scale, 1)
        yield _text(_BARS_LEFT - 8, y + 12, name.replace("`", ""), "note", "end")
        yield f'<rect class="{kind}" x="{_BARS_LEFT}" y="{y}" width="{length:.0f}" height="{_BAR_HEIGHT}"/>'
        # The figure stands by its bar, unless the target's mark would cross it.
        end = length
        if kind == "ours" and length < target < length + _LABEL_WIDTH:
            end = target
        yield _text(_BARS_LEFT + end + 8, y + 12, with_unit(value, c.unit))
    yield _target(_BARS_LEFT + target, top + 21)


def chart(comparisons: Sequence[Comparison]) -> str:
    height = _TOP + _PAIR_HEIGHT * len(comparisons) + 4
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" role="img">',
        f"<title>Wakeline beside its peers</title><style>{_STYLE}</style>",
        f'<rect class="ground" width="{_WIDTH}" height="{height}" rx="6"/>',
        _text(16, 26, "Medians. Less is better, unless noted. Each pair has its own scale.", "note"),
        _target(_WIDTH - 66, 14),
        _text(_WIDTH - 58, 26, "target", "note"),
        *(part for index, c in enumerate(comparisons) for part in _pair(c, _TOP + index * _PAIR_HEIGHT)),
        "</svg>\n",
    ]
    return "\n".join(parts)
