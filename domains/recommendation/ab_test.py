"""Variants of a page, each with a conversion rate that nobody knows. Every visitor is shown one."""

import numpy as np

from rlapps import Array, Episodes, Fields, Kernel, Settings, Spaces, batched, lean_jit, normal, setting, uniform

RATES, VISITORS = range(2)  # outside sources


class AbSettings(Settings):
    variants: int = setting(4, "To choose among", ge=2, le=1000)
    visitors: int = setting(5000, "In an episode", ge=1, le=1_000_000)
    rate: float = setting(0.1, "The typical conversion rate", gt=0, lt=1)
    spread: float = setting(0.3, "The deviation of the variants' log-odds", ge=0, le=5)


class AbTest(Kernel):
    def __init__(self, settings: AbSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.candidates(settings.variants, ["shows", "conversions"], ["visitor"]), size)
        self.settings, self.rates = settings, np.zeros((size, settings.variants))

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.observation.context[rows] = self.observation.candidates[rows] = 0
        _start(rows, self.keys, self.rates, self.settings.rate, self.settings.spread)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.keys, self.rates, *self.observation[:2], self.settings.visitors)

    def _regret(self, rows: Array | slice) -> Array:
        rates = self.rates[rows]
        return (self.observation.candidates[rows, :, 0] * (rates.max(1, keepdims=True) - rates)).sum(1)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        best = self.observation.candidates[rows, self.rates[rows].argmax(1), 0]
        return {"regret": self._regret(rows), "best_shown": best / self.status["steps"][rows]}

    def series(self) -> dict[str, Array]:
        return {"Regret so far": self._regret(slice(None))}


@lean_jit
def _start(rows: Array, keys: Array, rates: Array, rate: float, spread: float) -> None:
    for row in rows:
        for variant in range(rates.shape[1]):
            rates[row, variant] = 1 / (1 + (1 / rate - 1) * np.exp(spread * normal(keys[row], RATES, variant)))


@lean_jit
def _advance(
    actions: Array, status: Array, keys: Array, rates: Array, context: Array, counts: Array, visitors: int
) -> None:
    for row in range(len(status)):
        record, variant = status[row], actions[row]
        if record.live:
            record.reward = uniform(keys[row], VISITORS, record.steps) < rates[row, variant]
            counts[row, variant, 0] += 1
            counts[row, variant, 1] += record.reward
            context[row, 0], record.terminated = record.steps, record.steps >= visitors


@batched
def ab_split(seen: Fields, share: float = 0.12) -> Array:
    """Splits this share of the visitors evenly, and then shows the variant with the best rate."""
    testing = seen.visitor < share * seen.settings.visitors
    return np.where(testing, -seen.shows, seen.conversions / seen.shows.clip(min=1))
