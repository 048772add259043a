"""Intervals that count both sources of chance, training seeds and test episodes. Pure functions of arrays.

Scores are arrays of shape (seeds, episodes). A policy that was not trained has one row.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from ..simulators.spaces import Array

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float  # NaN where nothing varies
    high: float
    p_value: float  # two-sided, against a mean of 0


def two_source_t(scores: Array, reference: Array | None = None) -> Estimate:
    """The mean of `scores`, or of their difference from `reference` on the same episodes.

    The variance adds a term for each trained policy's seeds and one for the paired episodes; Welch and Satterthwaite
    give the degrees of freedom. Noise within a seed's episode counts twice, which errs on the wide side.
    """
    policies = [scores] if reference is None else [scores, reference]
    by_episode = scores.mean(0) - (0 if reference is None else reference.mean(0))
    samples = [by_episode, *(policy.mean(1) for policy in policies)]
    rounding = 1e-9 * max(np.abs(policy).max() for policy in policies)
    terms = [(sample.var(ddof=1) / len(sample), len(sample) - 1) for sample in samples if np.ptp(sample) > rounding]
    mean = float(by_episode.mean())
    mean = 0.0 if abs(mean) <= rounding else mean
    if not terms:
        return Estimate(mean, math.nan, math.nan, float(mean == 0))
    variance = sum(term for term, _ in terms)
    freedom = 1 / sum((term / variance) ** 2 / degrees for term, degrees in terms)
    half_width = stdtrit(freedom, (1 + CONFIDENCE) / 2) * math.sqrt(variance)
    return Estimate(mean, mean - half_width, mean + half_width, 2 * stdtr(freedom, -abs(mean) / math.sqrt(variance)))


def with_resamples(over_seeds: Estimate, resamples: Array) -> Estimate:
    """For one history: joins the interval over seeds to the percentile interval of its resamples, side by side.

    This is Zou and Donner's (2008) recovery of variances, which keeps the skew of a figure such as final wealth.
    """
    mean, resamples = over_seeds.mean, resamples[np.isfinite(resamples)]
    seeds = 0.0 if math.isnan(over_seeds.low) else mean - over_seeds.low
    low, high = np.quantile(resamples, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]) if len(resamples) else (mean, mean)
    below, above = math.hypot(max(mean - low, 0), seeds), math.hypot(max(high - mean, 0), seeds)
    if below + above <= 1e-9 * max(abs(mean), 1e-3):
        return over_seeds
    towards_zero = max(below if mean > 0 else above, 1e-300)
    return Estimate(mean, mean - below, mean + above, 2 * ndtr(abs(mean) / towards_zero * ndtri((1 - CONFIDENCE) / 2)))


def unseen_share(episodes: int) -> float:
    """How often an event could happen although it did in none of these episodes (Clopper and Pearson's bound)."""
    return 1 - ((1 - CONFIDENCE) / 2) ** (1 / episodes)


def holm(p_values: Array) -> Array:
    """Holm's adjustment, which holds the chance of any false verdict in the family to the nominal one."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
