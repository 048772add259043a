"""A two-stage randomised trial with a known best regime, in the form of Chakraborty, Murphy and Strecher (2010).

The covariates O1 and O2 and the treatments A1 and A2 are -1 or 1, which fields and actions write as 0 or 1.
"""

import math
from functools import cached_property
from itertools import product

import numpy as np

from rlapps import Array, Episodes, Fields, FiniteModel, batched, lean_jit, normal, setting

from .finite import FinitePatients, FiniteSettings
from .patients import OWN

FIELDS = {"stage": 2, "o1": 2, "a1": 2, "o2": 2}
SIGNS = (-1, 1)


class SmartSettings(FiniteSettings):
    effects: tuple[float, ...] = setting(
        (-0.5, 0.25, 0.5, 0.5), "Of A1, A2, O2 x A2 and A1 x A2 on the outcome", min_length=4, max_length=4
    )
    response: tuple[float, ...] = setting((0.1, 0.1), "Of O1 and A1 on the log-odds of O2", min_length=2, max_length=2)
    outcome_noise: float = setting(1, "The outcome's standard deviation", ge=0)

    def responds(self, o1: int, a1: int) -> float:
        return (1 + math.tanh((self.response[0] * o1 + self.response[1] * a1) / 2)) / 2

    def contrast(self, a1: int | Array, o2: int | Array) -> Array:
        return np.asarray(self.effects[1] + self.effects[2] * o2 + self.effects[3] * a1)

    @cached_property
    def model(self) -> FiniteModel:
        table = {}
        for state, (stage, o1, a1, o2) in enumerate(product((0, 1), SIGNS, SIGNS, SIGNS)):
            table[state] = {
                action: [(1.0, 0, self.effects[0] * a1 + self.contrast(a1, o2) * sign, True)]
                if stage
                else [
                    (chance, 8 + (state & 4) + 2 * action + response, 0, False)
                    for response, chance in enumerate([1 - self.responds(o1, sign), self.responds(o1, sign)])
                ]
                for action, sign in enumerate(SIGNS)
            }
        return FiniteModel.from_table(table, [0.5 * (state in (0, 4)) for state in range(16)], 2)


class Smart(FinitePatients):
    traces = ("stage", "covariate", "treatment")
    burden = np.arange(2)

    def __init__(self, settings: SmartSettings, size: int, episodes: Episodes) -> None:
        super().__init__(settings, size, settings.model, FIELDS, ["o1", "o2"])
        self.spread = settings.outcome_noise

    def advance(self, actions: Array) -> None:
        super().advance(actions)
        _scatter(self.status, self.keys, self.spread)

    def trace(self, rows: Array, actions: Array) -> list[Array]:
        return [2 * self.digits[rows, 1 + 2 * self.digits[rows, 0].astype(int)] - 1, 2 * actions - 1]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        return {"treatments": self.tallies[rows, 0]}


@lean_jit
def _scatter(status: Array, keys: Array, spread: float) -> None:
    for row in range(len(status)):
        if status[row].terminated:
            status[row].reward += spread * normal(keys[row], OWN, 0)


@batched
def closed_form(seen: Fields) -> Array:
    """The best regime."""
    settings = seen.settings

    def worth(o1: int, a1: int) -> float:
        chance = settings.responds(o1, a1)
        return settings.effects[0] * a1 + abs(settings.contrast(a1, np.array(SIGNS))) @ [1 - chance, chance]

    first = np.array([worth(o1, 1) > worth(o1, -1) for o1 in SIGNS])[seen.o1.astype(int)]
    return np.where(seen.stage, settings.contrast(2 * seen.a1 - 1, 2 * seen.o2 - 1) > 0, first).astype(int)
