"""Merton's (1969) problem: what share of wealth belongs in one risky asset? The answer is a constant."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Kernel, Settings, Spaces, batched, lean_jit, normal, setting

MONTH, MOST = 1 / 12, 2.0


class MertonSettings(Settings):
    drift: float = setting(0.08, "The asset's expected return", "a year", ge=-1, le=1)
    interest: float = setting(0.02, "On cash, and on what is borrowed", "a year", ge=-1, le=1)
    volatility: float = setting(0.2, "The asset's", "a year", gt=0, le=0.4)
    risk_aversion: float = setting(3, "Of the power utility; 1 is Kelly's", gt=0, le=20)
    months: int = setting(120, "An episode ends after this", "months", ge=1, le=12_000)

    @property
    def best_weight(self) -> float:
        return min(max((self.drift - self.interest) / (self.risk_aversion * self.volatility**2), 0), MOST)


class Merton(Kernel):
    def __init__(self, settings: MertonSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.continuous(["years_left", "log_wealth"], [0], [MOST]), size)
        self.settings, self.sums = settings, np.zeros((size, 3))  # of the weight, its square, and its error
        self.state = [self.sums]

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.sums[rows], self.observation.context[rows] = 0, (self.settings.months * MONTH, 0)

    def advance(self, actions: Array) -> None:
        s = self.settings
        market = (s.drift, s.interest, s.volatility, s.risk_aversion, float(s.best_weight))
        _advance(actions, self.status, self.keys, self.observation.context, self.sums, market, s.months)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        """The optimum is flat and wealth is noisy, so the weights are put into the formula."""
        s, (weight, square, error) = self.settings, self.sums[rows].T / self.status["steps"][rows]
        growth = s.interest + weight * (s.drift - s.interest) - s.risk_aversion * s.volatility**2 * square / 2
        return {"certainty_equivalent": growth, "weight_error": error}


@lean_jit
def _advance(actions: Array, status: Array, keys: Array, context: Array, sums: Array, market: Any, months: int) -> None:
    drift, interest, volatility, aversion, best = market
    for row in range(len(status)):
        record, weight = status[row], actions[row, 0]
        if record.live:
            risky = (drift - volatility**2 / 2) * MONTH + volatility * np.sqrt(MONTH) * normal(
                keys[row], 0, record.steps
            )
            growth = np.log(max(weight * np.exp(risky) + (1 - weight) * np.exp(interest * MONTH), 0.01))
            record.reward = np.expm1((1 - aversion) * growth) / (1 - aversion) if aversion != 1 else growth
            record.elapsed, record.terminated = MONTH, record.steps >= months
            context[row, 0], context[row, 1] = (months - record.steps) * MONTH, context[row, 1] + growth
            sums[row, 0], sums[row, 1] = sums[row, 0] + weight, sums[row, 1] + weight**2
            sums[row, 2] += abs(weight - best)


@batched
def closed_form(seen: Fields) -> float:
    """Merton's weight."""
    return seen.settings.best_weight


@batched
def constant(seen: Fields, weight: float = 1.0) -> float:
    """The same weight throughout."""
    return weight
