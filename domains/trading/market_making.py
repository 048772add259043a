"""Avellaneda and Stoikov's (2008) market maker: quote a bid and an ask, and keep the inventory in check."""

import math
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Kernel, Settings, Spaces, batched, lean_jit, setting, uniform

BITS = 2**26  # one draw has enough of them for both fills and the price


class MarketMakingSettings(Settings):
    risk_aversion: float = setting(0.1, "Of the exponential utility", gt=0, le=5)
    volatility: float = setting(2, "Of the mid price, over the episode", gt=0, le=20)
    arrivals: float = setting(140, "Orders on each side in an episode, at the mid price", gt=0)
    decay: float = setting(1.5, "How fast they thin out with a quote's distance", gt=0)
    horizon: int = setting(200, "Quotes in an episode", "steps", ge=1, le=100_000)

    @property
    def risk(self) -> float:
        return self.risk_aversion * self.volatility**2

    def half_spread(self, time_left: Any) -> Any:
        return self.risk * time_left / 2 + math.log1p(self.risk_aversion / self.decay) / self.risk_aversion


class MarketMaking(Kernel):
    """The action is half the spread, and how far both quotes lean against each unit of inventory."""

    objectives = ("spread", "risk")

    def __init__(self, settings: MarketMakingSettings, size: int, episodes: Episodes) -> None:
        limits = [2 * settings.half_spread(1), settings.risk]
        super().__init__(Spaces.continuous(["time_left", "inventory", "exposure"], [0, 0], limits), size)
        self.settings, self.profits = settings, np.zeros(size)
        self.state = [self.profits]
        # The sure loss that is as bad as one step's price risk on each inventory: log cosh, over the risk aversion.
        swing = (
            settings.risk_aversion * settings.volatility / math.sqrt(settings.horizon) * np.arange(settings.horizon + 1)
        )
        self._charges = (np.logaddexp(swing, -swing) - math.log(2)) / settings.risk_aversion
        self._terms = (
            math.log(settings.arrivals / settings.horizon),
            settings.decay,
            settings.volatility / math.sqrt(settings.horizon),
        )

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.profits[rows], self.observation.context[rows] = 0, (1, 0, 0)

    def advance(self, actions: Array) -> None:
        _advance(
            actions,
            self.status,
            self.keys,
            self.observation.context,
            self.profits,
            self.parts,
            self._charges,
            self._terms,
        )

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        worth, exposure = self.status["total"][rows], self.observation.context[rows, 2]
        return {"certainty_equivalent": worth, "profit": self.profits[rows], "final_inventory": exposure}


def certainty_equivalents(settings: MarketMakingSettings, rows: Any) -> dict[str, Array]:
    """Each episode's share, so that their mean is -log(mean(exp(-g x))) / g and their spread is its error."""
    aversion = settings.risk_aversion

    def shares(worth: Any) -> Any:
        pain = np.exp(-aversion * (worth - worth.min()))
        return worth.min() - (np.log(pain.mean()) + pain / pain.mean() - 1) / aversion

    return {"certainty_equivalent": rows.groupby(["policy", "seed"], dropna=False)["return"].transform(shares)}


@lean_jit
def _advance(
    actions: Array, status: Array, keys: Array, context: Array, profits: Array, parts: Array, charges: Array, terms: Any
) -> None:
    (log_chance, decay, tick), horizon = terms, len(charges) - 1
    for row in range(len(status)):
        record = status[row]
        if record.live:
            bits, skew = int(uniform(keys[row], 0, record.steps) * (2 * BITS * BITS)), actions[row, 1] * context[row, 1]
            ask, bid = actions[row, 0] - skew, actions[row, 0] + skew
            sold = bits % BITS < BITS * np.exp(np.float32(log_chance - decay * ask))
            bought = bits // BITS % BITS < BITS * np.exp(np.float32(log_chance - decay * bid))
            inventory, earned = int(context[row, 1]) + bought - sold, sold * ask + bought * bid
            profits[row] += earned + inventory * tick * (2 * (bits // (BITS * BITS)) - 1)
            parts[row, 0], parts[row, 1] = earned, -charges[abs(inventory)]
            record.reward, record.terminated = earned - charges[abs(inventory)], record.steps >= horizon
            context[row, 0], context[row, 1], context[row, 2] = 1 - record.steps / horizon, inventory, abs(inventory)


@batched
def closed_form(seen: Fields) -> Array:
    """The paper's inventory rule, which approximates the optimum."""
    return np.hstack([seen.settings.half_spread(seen.time_left), seen.settings.risk * seen.time_left])


@batched
def symmetric(seen: Fields) -> list[float]:
    """The same mean spread, centred on the mid price."""
    return [seen.settings.half_spread(0.5), 0]
