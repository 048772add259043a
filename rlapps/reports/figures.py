"""The figures of a report."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..domain import Metric
from ..record import ScenarioRecord
from ..simulators.spaces import Array
from .charts import PALETTE, Chart, chart
from .wording import heading

VERDICTS = {"better": "#0072B2", "worse": "#D55E00"}


def _wrapped(label: str) -> str:
    return textwrap.fill(label, 36, max_lines=3, placeholder="...")


def domain_picture(picture: Any, tables: Mapping[str, pd.DataFrame], title: str) -> bytes:
    def draw(axes: Any) -> None:
        axes.set_title(textwrap.fill(title, 80), loc="left")
        picture(axes, tables)

    return chart(draw, 3.4)("png")


def interval_plot(scenario: ScenarioRecord, rows: list[Any], seed_means: Mapping[str, pd.Series]) -> Chart:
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
        axes.set_xlabel(f"Difference from {_wrapped(scenario.reference)} in\n{what}; {metric.better} is better")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)

    return chart(draw, min(0.9 + 0.42 * len(rows), 60))


def estimate_plot(rows: list[Any], logged: Any) -> Chart:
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

    return chart(draw, 1.1 + 0.3 * len(rows))


def front_plot(front: Any) -> Chart:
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

    return chart(draw, 3.8)


def sweep_plot(setting: str, metric: Metric, rows: pd.DataFrame) -> Chart:
    """Each policy's mean and interval against a swept setting, which is the rows' column `value`."""
    scale = 100 if metric.share else 1

    def draw(axes: Any) -> None:
        for index, (label, own) in enumerate(rows.groupby("policy", sort=False)):
            colour, marker = PALETTE[index % len(PALETTE)], "os^vD"[index % 5]
            axes.plot(
                own.value, scale * own["mean"], color=colour, marker=marker, markersize=3, label=_wrapped(str(label))
            )
            axes.fill_between(own.value, scale * own.low, scale * own.high, color=colour, alpha=0.2, linewidth=0)
        axes.set(xlabel=setting, ylabel=heading(metric))
        axes.figure.legend(frameon=False, loc="outside right upper")

    return chart(draw, 3.4)


def learning_curves(scenario: ScenarioRecord, curves: pd.DataFrame) -> Chart:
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

    return chart(draw, 3.2)


def series_plot(series: pd.DataFrame) -> Chart:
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

    return chart(draw, 3.2)


def profile_plot(profiles: Mapping[str, tuple[Array, Array]]) -> Chart:
    """For each policy's gains in rising order, with their cumulative shares: the share of runs above each gain."""

    def draw(axes: Any) -> None:
        axes.axvline(0, color="black", linewidth=0.8)
        for index, (label, (gains, shares)) in enumerate(profiles.items()):
            style = {"color": PALETTE[index % len(PALETTE)], "linestyle": ("-", "--", ":", "-.")[index % 4]}
            axes.step(
                100 * np.r_[gains[0], gains], 100 - 100 * np.r_[0, shares], where="post", label=_wrapped(label), **style
            )
        if np.ptp(axes.get_xlim()) > 200:  # or one poor policy would squeeze all the others
            axes.set_xscale("symlog", linthresh=10)
            axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel="Gain over the reference (%)", ylabel="Runs with a higher gain (%)")
        axes.figure.legend(frameon=False, loc="outside right upper")

    return chart(draw, 3.2)
