"""The race's tables and plot."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .contestants import OURS, OURS_WITH_INTERCEPT

DOCS = Path(__file__).parent.parent / "docs"
GAPS = (1e-4, 1e-6)

Line = tuple[str, float, str, float]  # the task, our seconds, the baseline, its seconds


@dataclass
class Standing:
    """The results on one workload."""

    # For each contestant and gap: the seconds, the gap really left, and the setting.
    times: dict[str, dict[float, tuple[float, float, Any]]] = field(default_factory=dict)
    # Default settings: the seconds and the gap left.
    defaults: dict[str, tuple[float, float]] = field(default_factory=dict)
    accuracy: float | None = None


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Lay out a Markdown table."""
    names = list(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])


def write_section(name: str, text: str) -> None:
    """Replace what stands between a pair of markers in docs/benchmarks.md."""
    page = DOCS / "benchmarks.md"
    section = re.compile(rf"(<!-- {name} -->).*?(<!-- /{name} -->)", re.DOTALL)
    page.write_text(
        section.sub(lambda m: f"{m[1]}\n{text}\n{m[2]}", page.read_text("utf-8")), "utf-8"
    )


def tables(standings: Mapping[str, Standing]) -> str:
    """Return the race's results as Markdown."""
    parts = [f"**To a gap of {gap:.0e}**\n\n{_race_table(standings, gap)}" for gap in GAPS]
    rows = [
        [
            name,
            *(f"{seconds:.3g} s, {max(gap, 0):.0e}" for seconds, gap in standing.defaults.values()),
        ]
        for name, standing in standings.items()
    ]
    parts.append("**Default settings: the time, and the gap left**")
    parts.append(table(["workload", "fastmaxent", "scikit-learn"], rows))
    parts += [
        f"The default fit labels {standing.accuracy:.2%} of {name}'s test tokens correctly."
        for name, standing in standings.items()
        if standing.accuracy
    ]
    return "\n\n".join(parts)


def _race_table(standings: Mapping[str, Standing], gap: float) -> str:
    rows, ratios = [], []
    for name, standing in standings.items():
        seconds = {who: runs[gap][0] for who, runs in standing.times.items() if gap in runs}
        ours, with_intercept = seconds.pop(OURS.name), seconds.pop(OURS_WITH_INTERCEPT.name)
        row = [name, f"{ours:.3g} s", f"{with_intercept:.3g} s", "none in time", "", ""]
        if seconds:
            peer = min(seconds, key=seconds.__getitem__)
            ratios.append(seconds[peer] / ours)
            row[3:] = peer, f"{seconds[peer]:.3g} s", f"**{ratios[-1]:.1f}x**"
        rows.append(row)
    if ratios:
        rows.append(["geometric mean", "", "", "", "", f"**{geometric_mean(ratios):.1f}x**"])
    return table(
        ["workload", "fastmaxent", "with an intercept", "fastest peer", "its time", "ratio"], rows
    )


def publish(standings: Mapping[str, Standing]) -> None:
    """Rewrite the race's tables and plot in docs/."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    write_section("race", tables(standings))
    figure = Figure((12, 7), layout="constrained")
    names = dict.fromkeys(who for standing in standings.values() for who in standing.times)
    del names[OURS_WITH_INTERCEPT.name]
    lines = {}
    for axes, (name, standing) in zip(figure.subplots(2, 3).flat, standings.items(), strict=True):
        for number, who in enumerate(names):
            if runs := standing.times.get(who):
                seconds, gaps = zip(
                    *((s, max(gap, 1e-10)) for s, gap, _ in runs.values()), strict=True
                )
                (lines[who],) = axes.loglog(
                    seconds, gaps, "o-", color=f"C{number}", lw=3 if who == OURS.name else 1
                )
        axes.set(title=name, xlabel="seconds", ylabel="(F − F*) / F*")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.grid(alpha=0.3)
    figure.legend(list(lines.values()), list(lines), loc="outside lower center", ncols=5)
    figure.savefig(DOCS / "race.png", dpi=80)


def duration(seconds: float) -> str:
    """Spell a time to three digits."""
    unit, name = (1e-6, "µs") if seconds < 1e-3 else (1e-3, "ms") if seconds < 0.1 else (1, "s")
    return f"{seconds / unit:.3g} {name}"


def ratios(lines: Iterable[Line]) -> str:
    """Lay out our times against baselines."""
    rows = [
        [task, duration(ours), who, duration(theirs), f"**{theirs / ours:,.1f}x**"]
        for task, ours, who, theirs in lines
    ]
    return table(["task", "fastmaxent", "against", "its time", "ratio"], rows)


def publish_ratios(section: str, lines: Iterable[Line]) -> None:
    """Print those, and write them into docs/."""
    print(text := ratios(lines))
    write_section(section, text)
