"""Policies across several scenarios: the interquartile mean, profiles and the probability of improvement.

These are Agarwal et al.'s (2021) descriptions. A run's score is its gain over the reference, as a share of the latter.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..record import RunRecord
from ..simulators.spaces import Array
from .statistics import CONFIDENCE
from .summary import scores_of

RESAMPLES = 2000
Runs = list[Array]  # for each scenario, a value for each seed along the last axis


class Suite(NamedTuple):
    scenarios: list[str]
    left_out: list[str]  # their reference's mean cannot be told from 0, or they have no reference
    gains: dict[str, Runs]  # of the policies that ran on all the scenarios
    references: Runs


def suite_of(record: RunRecord, episodes: pd.DataFrame, summary: pd.DataFrame) -> Suite | None:
    tables = dict(iter(episodes.groupby(["scenario", "policy"], sort=False)))
    anchors = summary[summary.policy == summary.reference].set_index(["scenario", "metric"])
    gains: dict[str, Runs] = defaultdict(list)
    used, references = [], []
    for scenario in record.scenarios:
        metric = scenario.metrics[0]
        anchor = anchors.loc[key] if (key := (scenario.label, metric.name)) in anchors.index else None
        if anchor is None or not anchor["mean"] or anchor["low"] <= 0 <= anchor["high"]:
            continue
        used.append(scenario.label)
        for policy in (one for one in scenario.policies if (scenario.label, one.label) in tables):
            means = scores_of(tables[scenario.label, policy.label], scenario)[metric.name].mean(1)
            gain = (metric.sign * (means - anchor["mean"]) / abs(anchor["mean"])).round(9)
            gains[policy.label] += [gain] * (policy.kind != "bound")
            references += [gain] * (policy.label == scenario.reference)
    everywhere = {
        label: runs
        for label, runs in gains.items()
        if len(runs) == len(used) and any(own is not theirs for own, theirs in zip(runs, references, strict=True))
    }
    left_out = [scenario.label for scenario in record.scenarios if scenario.label not in used]
    return Suite(used, left_out, everywhere, references) if len(used) > 1 and everywhere else None


def pooled(runs: Runs) -> tuple[Array, Array]:
    """All runs in rising order, and the share of the weight up to each. Every scenario weighs the same."""
    values = np.concatenate(runs, axis=-1)
    weights = np.concatenate([np.full(own.shape[-1], 1 / own.shape[-1] / len(runs)) for own in runs])
    order = values.argsort(-1)
    return np.take_along_axis(values, order, -1), weights[order].cumsum(-1)


def interquartile_mean(runs: Runs) -> Array:
    values, shares = pooled(runs)
    return 2 * (values * np.diff(shares.clip(0.25, 0.75), prepend=0.25)).sum(-1)


def chance_of_improvement(runs: Runs, references: Runs) -> Array:
    """The share of pairs of runs that the policy wins, with ties as halves, averaged over scenarios."""
    wins = [
        (np.sign(own[..., :, None] - theirs[..., None, :]).mean((-1, -2)) + 1) / 2
        for own, theirs in zip(runs, references, strict=True)
    ]
    return np.mean(wins, axis=0)


def described(suite: Suite, label: str) -> list[tuple[float, float, float]]:
    """Both figures, each with its interval by a stratified bootstrap; NaN where no seeds vary."""
    rng = np.random.default_rng(0)
    runs, references = suite.gains[label], suite.references
    # With few seeds, drawing one fewer than there are mends most of the bootstrap's narrowness.
    drawn = [[rng.choice(own, (RESAMPLES, max(len(own) - 1, 1))) for own in side] for side in (runs, references)]
    found: list[tuple[float, float, float]] = []
    for value, draws in (
        (interquartile_mean(runs), interquartile_mean(drawn[0])),
        (chance_of_improvement(runs, references), chance_of_improvement(*drawn)),
    ):
        low, high = np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        found.append((float(value), low, high) if high - low > 1e-12 else (float(value), np.nan, np.nan))
    return found
