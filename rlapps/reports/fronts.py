"""Trade-offs between two objectives: who is on the Pareto front, and the area that it dominates."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..record import ScenarioRecord
from ..simulators.spaces import Array

PREFIX = "objective_"


class Front(NamedTuple):
    objectives: list[str]
    points: pd.DataFrame  # policy, rule, x, y, on_front
    corner: Array  # that the areas are measured from
    hypervolume: float
    rules_hypervolume: float


def undominated(points: Array) -> Array:
    """Where more is better in every column."""
    as_good, better = (points[:, None] <= points).all(2), (points[:, None] < points).any(2)
    return ~np.any(as_good & better, axis=1)


def hypervolume(points: Array, corner: Array) -> float:
    x, y = (points[np.argsort(-points[:, 0])] - corner).clip(min=0).T
    return float(x @ np.diff(np.maximum.accumulate(y), prepend=0))


def front_of(scenario: ScenarioRecord, episodes: pd.DataFrame) -> Front | None:
    """Only where some policy was asked to trade off. One that holds a whole front has a point for each outcome."""
    columns = [PREFIX + name for name in scenario.objectives]
    if len(columns) != 2 or not any(policy.trades_off for policy in scenario.policies):
        return None
    parts: list[Any] = []
    for label, rows in episodes.groupby("policy", sort=False):
        policy, values = scenario.policy(str(label)), rows[columns].dropna().set_axis(["x", "y"], axis=1)
        own = values.drop_duplicates()[:200] if policy.trades_off == "front" else values.mean().to_frame().T
        parts += [own.assign(policy=label, rule=policy.kind != "learner")] * bool(len(values))
    if not parts:
        return None
    points = pd.concat(parts, ignore_index=True)
    values = points[["x", "y"]].to_numpy(float)
    best = values[(on_front := undominated(values))]
    corner = best.min(0) - 0.1 * np.where(np.ptp(best, axis=0), np.ptp(best, axis=0), np.ptp(values, axis=0))
    areas = (hypervolume(own, corner) for own in (values, values[points.rule]))
    return Front(scenario.objectives, points.assign(on_front=on_front), corner, *areas)


def sentence(front: Front) -> str:
    names = ", ".join(front.points.policy[front.points.on_front].unique())
    areas = f"Its hypervolume is {front.hypervolume:,.5g}, and that of the rules alone {front.rules_hypervolume:,.5g}"
    corner = f"({front.corner[0]:,.4g}, {front.corner[1]:,.4g})"
    return f"On the Pareto front of {' and '.join(front.objectives)}: {names}. {areas}, from {corner}."
