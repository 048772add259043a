"""`summary.csv`: for each scenario, policy and metric, the mean, the difference from the reference, and a verdict."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..domain import Metric
from ..record import PolicyRecord, RunRecord, ScenarioRecord
from ..simulators.spaces import Array
from .statistics import CONFIDENCE, Estimate, holm, two_source_t, unseen_share, with_resamples

COLUMNS = [
    "scenario", "policy", "metric", "mean", "low", "high", "reference", "difference", "difference_low",
    "difference_high", "verdict", "p_value", "seeds", "episodes",
]  # fmt: skip
SEEDS_FOR_A_VERDICT = 3


def summarise(record: RunRecord, episodes: pd.DataFrame, resamples: pd.DataFrame) -> pd.DataFrame:
    draws = {keys: _mean_over_seeds(table) for keys, table in resamples.groupby(["scenario", "policy"], sort=False)}
    groups = dict(iter(episodes.groupby(["scenario", "policy"], sort=False)))
    rows: list[dict[str, Any]] = []
    for scenario in record.scenarios:
        tables = {
            p.label: groups[scenario.label, p.label] for p in scenario.policies if (scenario.label, p.label) in groups
        }
        scores = {label: scores_of(table, scenario) for label, table in tables.items()}
        for label in scores:
            for metric in scenario.metrics:
                reference = scores[scenario.reference][metric.name] if scenario.reference in scores else None
                own, theirs = (
                    draws.get((scenario.label, one), {}).get(metric.name) for one in (label, scenario.reference)
                )
                scored = (scores[label][metric.name], reference, own, theirs)
                rows += _row(scenario, scenario.policy(label), metric, *scored)
    # One family of tests holds every primary comparison in the report; each other metric is a family of its own.
    for family in {row.get("family") for row in rows} - {None}:
        members = [row for row in rows if row.get("family") == family]
        for row, p_value in zip(members, holm(np.array([row["p_value"] for row in members])), strict=True):
            row["p_value"] = p_value
            if row["verdict"] in ("better", "worse") and p_value >= 1 - CONFIDENCE:
                row["verdict"] = "undecided"
    return pd.DataFrame(rows, columns=COLUMNS)


def _mean_over_seeds(resamples: pd.DataFrame) -> dict[str, Array]:
    means = resamples.drop(columns=["scenario", "policy", "seed"]).groupby("resample").mean()
    return {name: means[name].to_numpy(float) for name in means}


def scores_of(table: pd.DataFrame, scenario: ScenarioRecord) -> dict[str, Array]:
    """Each metric as (seeds, episodes)."""
    order = np.lexsort([table.episode, table.seed.fillna(-1).to_numpy(np.int64)])
    return {m.name: table[m.name].to_numpy(np.float64)[order].reshape(-1, scenario.episodes) for m in scenario.metrics}


def _row(
    scenario: ScenarioRecord,
    policy: PolicyRecord,
    metric: Metric,
    scores: Array,
    reference: Array | None,
    resamples: Array | None,
    reference_resamples: Array | None,
) -> list[dict[str, Any]]:
    defined = ~np.isnan(scores).any(0)
    if not defined.any():
        return []
    alone = _widen_rate(two_source_t(scores[:, defined]), metric, scenario, int(defined.sum()), lowest=0)
    alone = alone if resamples is None else with_resamples(alone, resamples)
    row: dict[str, Any] = {"scenario": scenario.label, "policy": policy.label, "metric": metric.name}
    row |= {"reference": scenario.reference, "mean": alone.mean, "low": alone.low, "high": alone.high}
    row |= {"seeds": len(scores) if policy.seeds else 0, "episodes": int(defined.sum())}
    if policy.label == scenario.reference:
        return [row]
    if reference is None or not (paired := defined & ~np.isnan(reference).any(0)).any():
        return [row | {"verdict": "undecided"}]
    count = int(paired.sum())
    difference = _widen_rate(two_source_t(scores[:, paired], reference[:, paired]), metric, scenario, count, lowest=-1)
    if scenario.resampled:
        if resamples is None or reference_resamples is None:
            return [row | {"difference": difference.mean, "verdict": "undecided"}]
        difference = with_resamples(difference, resamples - reference_resamples)
    primary = metric == scenario.metrics[0]
    verdict = _verdict(difference, metric.sign, scenario.margin if primary else None)
    seeds = {policy.label: len(scores), scenario.reference: len(reference)}
    if obstacle(scenario, policy, seeds, count, verdict):
        verdict = "undecided"
    row |= {"difference": difference.mean, "difference_low": difference.low, "difference_high": difference.high}
    return [row | {"verdict": verdict, "p_value": difference.p_value, "family": "" if primary else metric.name}]


def _widen_rate(estimate: Estimate, metric: Metric, scenario: ScenarioRecord, episodes: int, lowest: int) -> Estimate:
    """A rate that never varied in a sample of episodes is still not known exactly."""
    mean, low, high, p_value = estimate
    if not metric.share or scenario.listed:
        return estimate
    if math.isnan(low):
        low, high = mean - unseen_share(episodes), mean + unseen_share(episodes)
        p_value = min(1.0, 2 * 0.5**episodes) if mean else 1.0  # the sign test
    return Estimate(mean, max(low, min(lowest, mean)), min(high, max(1, mean)), p_value)


def _verdict(difference: Estimate, sign: int, margin: float | None) -> str:
    """Before the correction for many comparisons, which can only take `better` and `worse` back."""
    low, high = (difference.mean,) * 2 if math.isnan(difference.low) else (difference.low, difference.high)
    if -(margin or 0) <= low and high <= (margin or 0):
        return "equivalent"
    return "better" if sign * difference.mean > 0 else "worse" if difference.mean else "undecided"


def obstacle(scenario: ScenarioRecord, policy: PolicyRecord, seeds: dict[str, int], episodes: int, verdict: str) -> str:
    """Why these runs cannot give this verdict, whatever the numbers say; empty if they can."""
    reference = scenario.policy(scenario.reference)
    for one, forbidden in ((policy, "better"), (reference, "worse")):
        if one.failures and verdict in (forbidden, "equivalent"):
            return f"only {seeds[one.label]} of {one.seeds} seeds of {one.label} finished"
        if one.seeds and seeds[one.label] < SEEDS_FOR_A_VERDICT:
            return f"a verdict on a learner needs {SEEDS_FOR_A_VERDICT} seeds, and {one.label} has {seeds[one.label]}"
    if episodes == 1 and not scenario.resampled and (not scenario.listed or policy.stochastic or reference.stochastic):
        return "one episode cannot tell chance from skill"
    return ""
