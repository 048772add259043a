"""The report's figures, as PNG. They use no pyplot state, so a user's own plots are left alone."""

import io
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..domain import Metric
from ..record import ScenarioRecord
from .wording import heading

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
VERDICTS = {"better": "#0072B2", "worse": "#D55E00"}
STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def _render(draw: Callable[[Any], None], height: float) -> bytes:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, height), dpi=160, layout="constrained")
        draw(figure.subplots())
        figure.savefig(buffer := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def _wrapped(label: str) -> str:
    return textwrap.fill(label, 36, max_lines=3, placeholder="...")


def domain_picture(picture: Any, tables: Mapping[str, pd.DataFrame], title: str) -> bytes:
    def draw(axes: Any) -> None:
        axes.set_title(textwrap.fill(title, 100), loc="left")
        picture(axes, tables)

    return _render(draw, 3.4)


def interval_plot(scenario: ScenarioRecord, rows: list[Any], seed_means: Mapping[str, pd.Series]) -> bytes:
    """Each policy's difference from the reference, with every seed as a point."""
    metric = scenario.metrics[0]
    scale = 100 if metric.share else 1

    def draw(axes: Any) -> None:
        axes.axvline(0, color="black", linewidth=0.8)
        if scenario.margin:
            axes.axvspan(-scale * scenario.margin, scale * scenario.margin, color="0.92", label="your margin")
        for place, row in enumerate(rows):
            colour = VERDICTS.get(row.verdict, "0.35")
            axes.plot(
                scale * np.array([row.difference_low, row.difference_high]), [place] * 2, color=colour, linewidth=2.5
            )
            axes.plot(scale * row.difference, place, "o", color=colour)
            if row.seeds:
                seeds = scale * (seed_means[row.policy] - row.mean + row.difference)
                label = None if any(earlier.seeds for earlier in rows[:place]) else "one seed"
                axes.plot(seeds, [place + 0.25] * len(seeds), "x", color="0.2", markersize=4, label=label)
        axes.set_yticks(range(len(rows)), [_wrapped(row.policy) for row in rows])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        what = f"{metric.name} (percentage points)" if metric.share else heading(metric)
        axes.set_xlabel(textwrap.fill(f"Difference from {scenario.reference} in {what}; {metric.better} is better", 90))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)

    return _render(draw, min(0.9 + 0.42 * len(rows), 60))


def estimate_plot(rows: list[Any], logged: Any) -> bytes:
    """Each estimator's value from a log, against what the logged policy earned."""

    def draw(axes: Any) -> None:
        axes.axvspan(logged.low, logged.high, color="0.9", label="the logged policy")
        axes.axvline(logged.mean, color="black", linewidth=0.8)
        for place, row in enumerate(rows):
            colour = PALETTE[0] if row.recommended else "0.45"
            axes.plot([row.low, row.high], [place] * 2, color=colour, linewidth=2.5)
            axes.plot(row.mean, place, "o", color=colour)
        axes.set_yticks(range(len(rows)), [row.estimator for row in rows])
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Mean return of an episode")
        axes.figure.legend(frameon=False, loc="outside upper right")

    return _render(draw, 1.1 + 0.3 * len(rows))


def front_plot(front: Any) -> bytes:
    """Each policy's mean of the two objectives. Those far from the front are left out of the view."""

    def draw(axes: Any) -> None:
        points = front.points
        best = points[points.on_front].sort_values("x")
        axes.fill_between(
            [front.corner[0], *best.x], [best.y.iat[0], *best.y], front.corner[1], step="pre", color="0.92"
        )
        reach = best[["x", "y"]].max().to_numpy() - front.corner
        near = points[(points[["x", "y"]] >= front.corner - reach / 2).all(axis=1)]
        for index, (label, own) in enumerate(near.groupby("policy", sort=False)):
            marker = ("sD^v" if own.rule.iat[0] else "oPX*")[index // len(PALETTE) % 4]
            axes.plot(own.x, own.y, marker, color=PALETTE[index % len(PALETTE)], label=_wrapped(str(label)))
        axes.set(
            xlabel=f"{front.objectives[0]} (total; more is better)",
            ylabel=f"{front.objectives[1]} (total; more is better)",
        )
        axes.figure.legend(frameon=False, loc="outside right upper")

    return _render(draw, 3.8)


def sweep_plot(setting: str, metric: Metric, rows: pd.DataFrame) -> bytes:
    """Each policy's mean and interval against a swept setting, which is the rows' column `value`."""
    scale = 100 if metric.share else 1

    def draw(axes: Any) -> None:
        for index, (label, own) in enumerate(rows.sort_values("value", kind="stable").groupby("policy", sort=False)):
            colour, marker = PALETTE[index % len(PALETTE)], "os^vD"[index % 5]
            axes.plot(
                own.value, scale * own["mean"], color=colour, marker=marker, markersize=3, label=_wrapped(str(label))
            )
            axes.fill_between(own.value, scale * own.low, scale * own.high, color=colour, alpha=0.2, linewidth=0)
        axes.set(xlabel=setting, ylabel=heading(metric))
        axes.figure.legend(frameon=False, loc="outside right upper")

    return _render(draw, 3.4)


def learning_curves(scenario: ScenarioRecord, curves: pd.DataFrame) -> bytes:
    metric = scenario.metrics[0]

    def draw(axes: Any) -> None:
        for index, (label, learner) in enumerate(curves.groupby("policy", sort=False)):
            for order, (_, curve) in enumerate(learner.groupby("seed")):
                axes.plot(
                    curve.steps, curve.score * (100 if metric.share else 1), color=PALETTE[index % len(PALETTE)],
                    marker="os^vD"[index % 5], markersize=3, linewidth=1, label=None if order else _wrapped(str(label)),
                )  # fmt: skip
        if curves.steps.max() > 30 * curves.steps.min():
            axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel="Training steps", ylabel=f"Validation {heading(metric)}")
        axes.figure.legend(frameon=False, loc="outside right upper")

    return _render(draw, 3.2)


def series_plot(series: pd.DataFrame) -> bytes:
    """One named series: each policy's mean over seeds, as far as all its seeds got."""

    def draw(axes: Any) -> None:
        for index, (label, own) in enumerate(series.groupby("policy", sort=False)):
            points = own.groupby("x").value.agg(["mean", "count"])
            means = points["mean"][points["count"] == points["count"].max()]
            style = {"color": PALETTE[index % len(PALETTE)], "linestyle": "-" if index < len(PALETTE) else "--"}
            axes.plot(means.index, means, linewidth=1, label=_wrapped(str(label)), **style)
        axes.set(xlabel=series.axis.iat[0], ylabel=series["name"].iat[0])
        # The first few points can be so far off that all the rest would lie flat.
        later = series[series.x > series.x.max() / 50].groupby(["policy", "x"]).value.mean()
        if len(later) and 0 < 2 * (spread := later.max() - later.min()) < np.ptp(axes.get_ylim()):
            axes.set_ylim(later.min() - spread / 10, later.max() + spread / 10)
        axes.figure.legend(frameon=False, loc="outside right upper")

    return _render(draw, 3.2)
