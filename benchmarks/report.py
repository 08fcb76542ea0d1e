"""Rewrites the chart, and the tables between the HTML comments in docs/performance.md."""

import re
from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.chart import chart
from benchmarks.environment import ROOT
from benchmarks.figures import Comparison, Results, Row, Series, shown, with_unit
from benchmarks.rows import ROWS

_PAGE = ROOT / "docs" / "performance.md"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---" for _ in headers]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, rule, *rows))


def _spread(samples: Sequence[float], unit: str) -> str:
    """The median, followed by the range."""
    text = with_unit(median(samples), unit)
    if len(samples) > 1:
        text += f" ({shown(min(samples))} to {shown(max(samples))})"
    return text


def _comparison_cells(c: Comparison) -> list[str]:
    words = {"times less": "× less", "times as much at most": "×", "times the rate": "× the rate"}[c.goal]
    bound = "at most" if c.goal == "times as much at most" else "at least"
    target = f"{bound} {shown(c.target)}×"
    if c.enough:
        target += f", or under {shown(c.enough)}{c.unit}"
    peers = "<br>".join(f"{name}: {_spread(samples, c.unit)}" for name, samples in c.peers.items())
    for name, samples in c.others.items():
        peers += f"<br>Also {name}: {_spread(samples, c.unit)}"
    verdict = "holds" if c.holds else "**missed**"
    return [c.work, _spread(c.ours, c.unit), peers, f"{shown(c.ratio)}{words}", f"{target}: {verdict}"]


def _series_cells(series: Series) -> list[str]:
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
    """One row's figures as plain text, for the terminal."""
    lines = [
        " | ".join(cells)
        for cells in (*map(_comparison_cells, row.comparisons), *map(_series_cells, row.series))
    ]
    lines += [f"{name}: {shown(value)}" for name, value in row.facts.items()]
    took = f"It took {row.seconds:.0f} s"
    if row.busy:
        took += ", on a busy machine"
    lines.append(f"{took}.")
    return "\n".join(lines).replace("<br>", "; ")


def sections(results: Results) -> dict[str, str]:
    """The Markdown for each generated section of the page, by the name in its HTML comments."""
    rows = {name: results.rows[name] for name in ROWS if name in results.rows}
    facts = {name: value for row in rows.values() for name, value in row.facts.items()}
    soaked = [_series_cells(series) for row in rows.values() for series in row.series]
    spent = [
        [name.removeprefix("CPU per run, ms: "), f"{shown(value)} ms"]
        for name, value in facts.items()
        if name.startswith("CPU per run")
    ]
    sizes = [
        [name.removeprefix("Size, MB: "), f"{shown(value)} MB"]
        for name, value in facts.items()
        if name.startswith("Size, MB")
    ]
    return {
        "figures": _figures(rows, results.setup.get("Machine", "")),
        "soak": _table(["Peak of", "First third", "Second third", "Last third", "Level"], soaked),
        "profile": _table(["Process", "CPU for a run"], spent),
        "sizes": _table(["Of", "Size"], sizes),
        "capacity": _table(["Redis", "Measured", "On paper"], _capacity(facts)),
        "setup": _setup(results.setup, rows),
    }


def _figures(rows: dict[str, Row], machine: str) -> str:
    compared = [[f"`{name}`", *_comparison_cells(c)] for name, row in rows.items() for c in row.comparisons]
    text = _table(["Row", "Work", "Wakeline", "Beside", "Ratio", "Target"], compared)
    busy = [name for name, row in rows.items() if row.busy]
    if busy:
        text += f"\n\nMeasured on a busy machine, so not to be trusted: {', '.join(busy)}."
    elsewhere = [name for name, row in rows.items() if row.machine != machine]
    if elsewhere:
        text += f"\n\nMeasured earlier, and not on the machine that [Method](#method) names: {', '.join(elsewhere)}."
    missing = [name for name in ROWS if name not in rows]
    if missing:
        text += f"\n\nNot measured yet: {', '.join(missing)}."
    return text


def _setup(machine: dict[str, str], rows: dict[str, Row]) -> str:
    days = sorted({str(row.day) for row in rows.values()})
    if len(days) > 2:
        days = [days[0], days[-1]]
    taken = ", ".join(f"`{name}` {row.seconds:.0f} s" for name, row in rows.items())
    setup = machine | {"Measured": " to ".join(days), "Time taken": taken}
    return "\n".join(f"- {name}: {text}" for name, text in setup.items())


def write(results: Results) -> None:
    page = _PAGE.read_text()
    for name, text in sections(results).items():
        before, _, after = re.split(rf"<!-- /?{name} -->", page)
        page = f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}"
    _PAGE.write_text(page)
    compared = [c for name in ROWS if name in results.rows for c in results.rows[name].comparisons]
    _PAGE.with_suffix(".svg").write_text(chart(compared))
