"""Rewrites the tables between the marks in docs/performance.md, and the chart."""

import re
from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.chart import chart
from benchmarks.environment import ROOT
from benchmarks.figures import Comparison, Results, Row, Series, shown
from benchmarks.rows import ROWS

_PAGE = ROOT / "docs" / "performance.md"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, ["---"] * len(headers), *rows))


def _spread(samples: Sequence[float], unit: str) -> str:
    spread = f" ({shown(min(samples))} to {shown(max(samples))})" if len(samples) > 1 else ""
    return f"{shown(median(samples))}{' ' * (unit[0] not in '%/')}{unit}{spread}"


def _compared(c: Comparison) -> list[str]:
    words = {"times less": "× less", "times as much at most": "×", "times the rate": "× the rate"}[c.goal]
    bound = "at most" if c.goal == "times as much at most" else "at least"
    target = f"{bound} {shown(c.target)}×" + (f", or under {shown(c.enough)}{c.unit}" if c.enough else "")
    peers = "<br>".join(f"{name}: {_spread(samples, c.unit)}" for name, samples in c.peers.items())
    verdict = "holds" if c.holds else "**missed**"
    return [c.work, _spread(c.ours, c.unit), peers, f"{shown(c.ratio)}{words}", f"{target}: {verdict}"]


def _soaked(series: Series) -> list[str]:
    peaks = [f"{shown(peak)} {series.unit}".strip() for peak in series.peaks]
    return [series.name, *peaks, "yes" if series.level else "**no**"]


def _capacity(facts: dict[str, float]) -> Iterable[list[str]]:
    if cpu := facts.get("Redis CPU per run, ms"):
        yield ["CPU for a run", f"{shown(cpu)} ms", f"{1000 / cpu:,.0f} runs a second fill its one core"]
    for fact, name, what in (
        ("Redis memory per run, bytes", "Memory for a run with no output", "runs"),
        ("Redis memory per job, bytes", "Memory for a job", "jobs"),
    ):
        if size := facts.get(fact):
            yield [name, f"{size:,.0f} bytes", f"1 GB holds {round(1e9 / size, -3):,.0f} {what}"]
    if size := facts.get("Redis disk writes per run, bytes"):
        yield [
            "Written to disk for a run",
            f"{size:,.0f} bytes",
            f"{shown(size / 1000)} MB/s at 1,000 runs a second",
        ]


def summary(row: Row) -> str:
    lines = [" | ".join(cells) for cells in (*map(_compared, row.comparisons), *map(_soaked, row.series))]
    lines += [f"{name}: {shown(value)}" for name, value in row.facts.items()]
    return "\n".join([*lines, f"It took {row.seconds:.0f} s{', on a busy machine' * row.busy}."]).replace(
        "<br>", "; "
    )


def sections(results: Results) -> dict[str, str]:
    rows = {name: results.rows[name] for name in ROWS if name in results.rows}
    facts = {name: value for row in rows.values() for name, value in row.facts.items()}
    days = sorted({str(row.day) for row in rows.values()})
    taken = ", ".join(f"`{name}` {row.seconds:.0f} s" for name, row in rows.items())
    setup = results.setup | {
        "Measured": " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        "Time taken": taken,
    }
    compared = [[f"`{name}`", *_compared(c)] for name, row in rows.items() for c in row.comparisons]
    soaked = [_soaked(series) for row in rows.values() for series in row.series]
    spent = [
        [name.removeprefix("CPU per run, ms: "), f"{shown(value)} ms"]
        for name, value in facts.items()
        if name.startswith("CPU per run")
    ]
    caveats = {
        "Measured on a busy machine, so not to be trusted": [name for name, row in rows.items() if row.busy],
        "Not measured yet": [name for name in ROWS if name not in rows],
    }
    notes = "".join(f"\n\n{what}: {', '.join(names)}." for what, names in caveats.items() if names)
    return {
        "figures": _table(["Row", "Work", "Wakeline", "Beside", "Ratio", "Target"], compared) + notes,
        "soak": _table(["Peak of", "First third", "Second third", "Last third", "Level"], soaked),
        "profile": _table(["Process", "CPU for a run"], spent),
        "capacity": _table(["Redis", "Measured", "On paper"], _capacity(facts)),
        "setup": "\n".join(f"- {name}: {text}" for name, text in setup.items()),
    }


def write(results: Results) -> None:
    page = _PAGE.read_text()
    for name, text in sections(results).items():
        before, _, after = re.split(rf"<!-- /?{name} -->", page)
        page = f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}"
    _PAGE.write_text(page)
    compared = [c for name in ROWS if name in results.rows for c in results.rows[name].comparisons]
    _PAGE.with_suffix(".svg").write_text(chart(compared))
