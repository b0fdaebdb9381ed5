"""Comparing methods over many tables, after Demšar (2006). Frames are tables × methods, and higher is better."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import friedmanchisquare, studentized_range, wilcoxon

DIGITS = 9  # equal scores stay tied, whatever order they were summed in


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    return scores.round(DIGITS).rank(axis=1, ascending=False).mean()


def friedman(scores: pd.DataFrame) -> tuple[float, float]:
    return tuple(friedmanchisquare(*scores.round(DIGITS).to_numpy().T))


def critical_difference(n_tables: int, n_methods: int) -> float:
    """Nemenyi's: mean ranks that lie further apart differ at the 5% level."""
    q = studentized_range.ppf(0.95, n_methods, np.inf) / np.sqrt(2)
    return q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_tables))


def against(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """On how many tables each method does better and worse than `reference`, and Wilcoxon's p, uncorrected."""
    gaps = scores.drop(columns=reference).sub(scores[reference], axis=0).round(DIGITS)
    counts = gaps.apply(lambda gap: f"{(gap > 0).sum()} / {(gap < 0).sum()}")
    p = gaps.apply(lambda gap: f"{wilcoxon(gap).pvalue if gap.any() else 1:.2g}")
    return pd.DataFrame({f"better / worse than {reference}": counts, "p": p})


def cliques(ranks: pd.Series, difference: float) -> list[tuple[float, float]]:
    """The longest spans of mean ranks within which no two methods differ."""
    starts: dict[float, float] = {}
    for rank in sorted(ranks):
        starts.setdefault(ranks[ranks <= rank + difference].max(), rank)
    return [(start, end) for end, start in starts.items() if start < end]


def draw_diagram(ranks: pd.Series, difference: float, path: Path) -> None:
    """A critical-difference diagram: the best method is on the left, and a bar joins those that do not differ."""
    from matplotlib import rc_context  # only this function needs it
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes, n = figure.subplots(), len(ranks)
    axes.set(xlim=(1, n), xticks=range(1, n + 1), yticks=[])
    axes.set_title(f"Mean rank; critical difference {difference:.2f}", fontsize=10)
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    bars = cliques(ranks, difference)
    for row, span in enumerate(bars, 1):
        axes.plot(span, [-row / 2] * 2, color="black", linewidth=3.5, solid_capstyle="round", zorder=3)
    for place, (method, rank) in enumerate(ranks.sort_values().items()):
        edge, row, align = (1, place, "right") if place < n / 2 else (n, n - 1 - place, "left")
        depth = -len(bars) / 2 - 1 - row
        axes.plot([rank, rank, edge], [0, depth, depth], color="grey", linewidth=0.8)
        axes.text(edge, depth, f"\u00a0{method} ({rank:.1f})\u00a0", ha=align, va="center")
    axes.set_ylim(top=0)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cellwatch"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
