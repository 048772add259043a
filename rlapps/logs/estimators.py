"""Importance sampling and its doubly robust forms (Precup, 2000; Jiang and Li, 2016; Thomas and Brunskill, 2016)."""

from typing import NamedTuple

import numpy as np

from ..simulators.compiler import jit
from ..simulators.spaces import Array
from .log import Log

LARGEST_WEIGHT = 1e150  # whose square is still finite
MOST_LEVERAGE = 0.9


class Figure(NamedTuple):
    """An estimate, and how far each episode moves it. Their squares add up to its variance, as in the jackknife."""

    value: float
    influence: Array

    def plus(self, other: Figure, sign: int = 1) -> Figure:
        return Figure(self.value + sign * other.value, self.influence + sign * other.influence)

    @property
    def variance(self) -> float:
        return float(np.square(self.influence.clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)).sum())


def average(values: Array) -> Figure:
    return Figure(float(values.mean()), (values - values.mean()) / np.sqrt(len(values) * max(len(values) - 1, 1)))


class Weights:
    """The products of target over behaviour chances, before and after each row, and at each episode's end.

    A censored episode hands its weight on to those that went on from the same step, as in Kaplan and Meier (1958).
    """

    def __init__(self, log: Log, ratios: Array, discount: float) -> None:
        self.log, self.horizon = log, int(log.lengths.max())
        self.discounts = discount ** np.arange(self.horizon)
        reached = np.bincount(log.steps)
        lost = np.bincount(log.lengths[log.censored], minlength=self.horizon + 1)[: self.horizon]
        self.before, self.after = _products(ratios, log.steps, 1 + lost / reached)
        self.final = np.where(log.censored & (log.lengths < self.horizon), 0, self.after[log.lasts])

    @property
    def effective_sample_size(self) -> float:
        scaled = self.final / max(self.final.max(), 1e-300)
        return float(scaled.sum() ** 2 / max(np.square(scaled).sum(), 1))

    def total(self, values: Array) -> Array:
        """Each episode's discounted sum."""
        return np.add.reduceat(values * self.discounts[self.log.steps], self.log.firsts)

    def normalised(self, weights: Array, values: Array) -> Figure:
        """The sum over steps of the weighted means. An ended episode keeps its last weight, with values of 0."""
        log, steps = self.log, self.log.steps
        carried = np.bincount(log.lengths, self.final, self.horizon + 1).cumsum()[: self.horizon]
        mass = np.maximum(np.bincount(steps, weights) + carried, 1e-300)
        means = np.bincount(steps, weights * values) / mass
        share = weights / mass[steps]
        influence = self.total(share / (1 - share.clip(max=MOST_LEVERAGE)) * (values - means[steps]))
        later = np.append((self.discounts * means / mass)[::-1].cumsum()[::-1], 0)
        return Figure(float(self.discounts @ means), influence - self.final * later[log.lengths])

    def sampling(self) -> dict[str, Figure]:
        rewards = self.log.rewards
        returns, share = self.total(rewards), self.final / max(self.final.sum(), 1e-300)
        mean = float(share @ returns)
        return {
            "importance-sampling": average(self.final * returns),
            "per-decision": average(self.total(self.after * rewards)),
            "weighted": Figure(mean, share / (1 - share.clip(max=MOST_LEVERAGE)) * (returns - mean)),
            "weighted-per-decision": self.normalised(self.after, rewards),
        }

    def doubly_robust(self, q: Array, v: Array) -> dict[str, Figure]:
        errors = self.log.rewards - q
        return {
            "doubly-robust": average(self.total(self.after * errors + self.before * v)),
            "weighted-doubly-robust": self.normalised(self.after, errors).plus(self.normalised(self.before, v)),
        }


@jit
def _products(ratios: Array, steps: Array, survivors: Array) -> tuple[Array, Array]:
    before, after = np.empty(len(steps)), np.empty(len(steps))
    for row in range(len(steps)):
        before[row] = after[row - 1] * survivors[steps[row]] if steps[row] else 1.0
        after[row] = min(before[row] * ratios[row], LARGEST_WEIGHT)
    return before, after
