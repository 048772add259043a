"""Almgren and Chriss' (2000) problem: sell a block of shares, trading market impact against the risk of waiting."""

import math
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Kernel, Settings, Spaces, batched, lean_jit, normal, setting

MILLION = 1e6


class ExecutionSettings(Settings):
    shares: float = setting(1e6, "To sell", gt=0, le=1e12)
    days: float = setting(5, "By when", "days", gt=0)
    slices: int = setting(5, "Chances to trade", ge=1, le=10_000)
    volatility: float = setting(0.95, "Of the price", "currency a day", ge=0)
    fixed_cost: float = setting(0.0625, "Half the spread, and fees", "currency a share", ge=0)
    temporary_impact: float = setting(2.5e-6, "On the fill price, for each share a day", gt=0)
    permanent_impact: float = setting(2.5e-7, "On the price, for each share sold", ge=0)
    risk_aversion: float = setting(1e-6, "The weight of the shortfall's variance", ge=0)

    @property
    def urgency(self) -> float:
        """Kappa times the length of a slice."""
        span = self.days / self.slices
        impact = max(self.temporary_impact - self.permanent_impact * span / 2, 1e-300)
        return min(math.acosh(1 + self.risk_aversion * self.volatility**2 * span**2 / (2 * impact)), 50)


class Execution(Kernel):
    """The action is the share of the remainder to sell. The last slice sells it all."""

    objectives = ("impact", "risk")

    def __init__(self, settings: ExecutionSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.continuous(["slices_left", "share_left"], [0], [1]), size)
        self.settings, self.sums = settings, np.zeros((size, 4))  # the holding, mean cost, variance, and real cost
        self.state = [self.sums]

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.sums[rows], self.observation.context[rows] = (self.settings.shares, 0, 0, 0), (self.settings.slices, 1)

    def advance(self, actions: Array) -> None:
        s = self.settings
        terms = (
            s.shares,
            s.days / s.slices,
            s.volatility,
            s.fixed_cost,
            s.temporary_impact,
            s.permanent_impact,
            s.risk_aversion,
        )
        _advance(actions, self.status, self.keys, self.observation.context, self.sums, self.parts, terms)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        """No policy sees the price, so its schedule's mean and variance are exact."""
        _, mean, variance, shortfall = self.sums[rows].T
        cost = mean + self.settings.risk_aversion * variance
        return {
            "risk_adjusted_cost": cost,
            "expected_shortfall": mean,
            "risk": np.sqrt(variance),
            "shortfall": shortfall,
        }

    def series(self) -> dict[str, Array]:
        return {"Share left to sell": self.observation.context[:, 1]}


@lean_jit
def _advance(actions: Array, status: Array, keys: Array, context: Array, sums: Array, parts: Array, terms: Any) -> None:
    shares, span, volatility, fixed, temporary, permanent, aversion = terms
    for row in range(len(status)):
        record = status[row]
        if record.live:
            record.elapsed, record.terminated = span, context[row, 0] == 1
            sold = sums[row, 0] * (1.0 if record.terminated else actions[row, 0])
            left = sums[row, 0] - sold
            # What is left bears this slice's change of price.
            mean, deviation = (
                sold * (fixed + temporary * sold / span + permanent * left),
                volatility * np.sqrt(span) * left,
            )
            cost = mean - deviation * normal(keys[row], 0, record.steps)
            parts[row, 0], parts[row, 1] = -cost / MILLION, -aversion * deviation**2 / MILLION
            record.reward = parts[row, 0] + parts[row, 1]
            sums[row, 0], sums[row, 1], sums[row, 2] = left, sums[row, 1] + mean, sums[row, 2] + deviation**2
            sums[row, 3] += cost
            context[row, 0], context[row, 1] = context[row, 0] - 1, left / shares


@batched
def closed_form(seen: Fields) -> Array:
    """The holding falls like sinh(kappa x the time left)."""
    urgency, left = max(seen.settings.urgency, 1e-9), seen.slices_left.astype(float)
    return 1 - np.exp(-urgency) * np.expm1(-2 * urgency * (left - 1)) / np.expm1(-2 * urgency * left)


@batched
def twap(seen: Fields) -> Array:
    """Equal slices."""
    return 1 / seen.slices_left


@batched
def at_once(seen: Fields) -> float:
    """Everything in the first slice."""
    return 1.0
