"""The comparisons as an SVG: a pair of bars for each, on a scale of its own."""

from collections.abc import Iterator, Sequence
from html import escape
from statistics import median

from benchmarks.figures import OURS, Comparison, shown

_WIDTH, _LEFT, _BARS = 820, 210, 480
_TOP, _STEP, _BAR, _LABEL = 48, 68, 14, 110
# It paints its own ground, since a page's theme need not be the one that the browser reports.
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
    return f'<path class="target" d="M{x:.0f} {y - 2}v{_BAR + 4}"/>'


def _pair(c: Comparison, top: int) -> Iterator[str]:
    bars = ((OURS, median(c.ours), "ours"), (c.rival, median(c.peers[c.rival]), "peer"))
    scale = _BARS / max(c.limit, *(value for _, value, _ in bars))
    yield _text(16, top + 12, c.work.replace("`", ""), "work")
    better = "more is better" if c.goal == "times the rate" else ""
    yield _text(
        _WIDTH - 16, top + 12, ", ".join(filter(None, (better, "" if c.holds else "missed"))), "note", "end"
    )
    for line, (name, value, kind) in enumerate(bars):
        y, length = top + 21 + line * (_BAR + 4), max(value * scale, 1)
        yield _text(_LEFT - 8, y + 12, name.replace("`", ""), "note", "end")
        yield f'<rect class="{kind}" x="{_LEFT}" y="{y}" width="{length:.0f}" height="{_BAR}"/>'
        # The figure stands by its bar, unless the target's mark would cross it.
        end = c.limit * scale if not line and 0 < c.limit * scale - length < _LABEL else length
        yield _text(_LEFT + end + 8, y + 12, f"{shown(value)}{' ' * (c.unit[0] not in '%/')}{c.unit}")
    yield _target(_LEFT + c.limit * scale, top + 21)


def chart(comparisons: Sequence[Comparison]) -> str:
    height = _TOP + _STEP * len(comparisons) + 4
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" role="img">',
        f"<title>Wakeline beside its peers</title><style>{_STYLE}</style>",
        f'<rect class="ground" width="{_WIDTH}" height="{height}" rx="6"/>',
        _text(16, 26, "Medians. Less is better, unless noted. Each pair has its own scale.", "note"),
        _target(_WIDTH - 66, 14),
        _text(_WIDTH - 58, 26, "target", "note"),
        *(part for index, c in enumerate(comparisons) for part in _pair(c, _TOP + index * _STEP)),
        "</svg>\n",
    ]
    return "\n".join(parts)
