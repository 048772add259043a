"""Sepsis by the rules of Oberst and Sontag (2019), with the upward drift of glucose that their second version has."""

from functools import cache, reduce
from itertools import product
from typing import Literal

import numpy as np

from rlapps import Array, Episodes, Fields, FiniteModel, batched, by_chance, setting

from .finite import FinitePatients, FiniteSettings

VITALS = {"heart_rate": 3, "blood_pressure": 3, "oxygen": 2, "glucose": 5}
FIELDS = {"diabetic": 2, **VITALS, "on_antibiotic": 2, "on_vasopressor": 2, "on_ventilation": 2}
NORMAL = np.array([1, 1, 1, 2])
ANTIBIOTIC, VENTILATION, VASOPRESSOR = 4, 2, 1  # an action is their sum
ACTIONS = [
    "+".join(name for name, bit in (("antibiotic", 4), ("ventilation", 2), ("vasopressor", 1)) if action & bit)
    or "none"
    for action in range(8)
]
HORIZON = 20


class SepsisSettings(FiniteSettings):
    view: Literal["full", "confounded"] = setting("full", "confounded hides diabetes and glucose, which clinicians see")


def _moves(levels: int, *moves: tuple[int, int, float]) -> Array:
    """A transition matrix from its (from, to, chance) entries. The rest stays."""
    matrix = np.zeros((levels, levels))
    for source, target, chance in moves:
        matrix[source, target] += chance
    return matrix + np.diag(1 - matrix.sum(1))


def _shift(levels: int, down: float, up: float) -> Array:
    return _moves(levels, *((n + 1, n, down) for n in range(levels - 1)), *((n, n + 1, up) for n in range(levels - 1)))


def _vitals(diabetic: int, before: int, action: int) -> Array:
    """The vitals move independently. One that a treatment touches does not drift."""
    withdrawn = before & ~action
    heart = _shift(3, 0.1, 0.1)
    pressure = np.eye(3) if (action | withdrawn) & VASOPRESSOR else heart
    if (action | withdrawn) & ANTIBIOTIC:
        heart = pressure = _moves(3, (2, 1, 0.5) if action & ANTIBIOTIC else (1, 2, 0.1))
    oxygen = _shift(2, 0, 0.7) if action & VENTILATION else _shift(2, 0.1, 0 if withdrawn & VENTILATION else 0.1)
    glucose = _shift(5, *[0.3 if diabetic else 0.1] * 2)
    if action & VASOPRESSOR:
        pressure = pressure @ (_moves(3, (1, 2, 0.9), (0, 1, 0.5), (0, 2, 0.4)) if diabetic else _shift(3, 0, 0.7))
        glucose = _shift(5, 0, 0.5 * diabetic)
    elif withdrawn & VASOPRESSOR:
        pressure = pressure @ _shift(3, 0.05 if diabetic else 0.1, 0)
    return reduce(np.kron, [heart, pressure, oxygen, glucose])


@cache
def model() -> FiniteModel:
    abnormal = (np.array(list(product(*map(range, VITALS.values())))) != NORMAL).sum(1)
    count, dead = len(abnormal), abnormal >= 3
    flags = np.array([0, 2, 1, 3, 4, 6, 5, 7])  # the state's last digits swap the vasopressor and the ventilation
    chances = np.array([[[_vitals(d, flags[f], a) for a in range(8)] for f in range(8)] for d in range(2)])
    chances = chances.transpose(0, 3, 1, 2, 4).reshape(-1, count)  # a row for each state and action
    pairs, vitals = chances.nonzero()
    actions, diabetic = pairs % 8, pairs // (count * 64)
    rewards = ((abnormal[vitals] == 0) & (actions == 0)) - dead[vitals].astype(float)
    following = np.where(rewards, FiniteModel.END, (diabetic * count + vitals) * 8 + flags[actions]).astype(np.int32)
    start = np.zeros((2, count, 8))
    for index, glucose in enumerate([[0.05, 0.15, 0.6, 0.15, 0.05], [0.01, 0.05, 0.15, 0.6, 0.19]]):
        drawn = reduce(np.kron, map(np.array, [[0.25, 0.5, 0.25]] * 2 + [[0.2, 0.8], glucose])) * (
            ~dead & (abnormal > 0)
        )
        start[index, :, 0] = (0.8, 0.2)[index] * drawn / drawn.sum()
    offsets = np.searchsorted(pairs, np.arange(len(chances) + 1))
    return FiniteModel(8, offsets, following, chances[pairs, vitals], rewards, start.ravel(), HORIZON)


class Sepsis(FinitePatients):
    traces = ("step", *(name.replace("_", " ") for name in VITALS), "antibiotic", "ventilation", "vasopressor")
    burden = np.array([action.bit_count() for action in range(8)])
    action_names = ACTIONS

    def __init__(self, settings: SepsisSettings, size: int, episodes: Episodes) -> None:
        unseen = ("diabetic", "glucose") if settings.view == "confounded" else ()
        super().__init__(settings, size, model(), FIELDS, list(VITALS), unseen)

    def trace(self, rows: Array, actions: Array) -> list[Array]:
        return [*self.digits[rows, 1:5].T, *(actions & bit > 0 for bit in (ANTIBIOTIC, VENTILATION, VASOPRESSOR))]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        outcome, treatments = self.status["total"][rows], self.tallies[rows, 0] / self.status["steps"][rows]
        return {"died": outcome < 0, "discharged": outcome > 0, "treatments": treatments}


@cache
def _favoured() -> Array:
    """The best action in each state at a discount of 0.99."""
    offsets, following, chances, rewards = model().arrays
    values = np.zeros(model().states + 1)  # the spare place is the end
    for _ in range(150):
        worth = np.add.reduceat(chances * (rewards + 0.99 * values[following]), offsets[:-1]).reshape(-1, 8)
        values[:-1] = worth.max(1)
    return worth.round(9).argmax(1)


@by_chance
def clinicians(seen: Fields, exploration: float = 0.05) -> Array:
    """The paper's: the optimal policy at a discount of 0.99, with some exploration."""
    settings = seen.settings
    if settings.view == "full" and not (settings.noise or settings.missing):
        states = np.ravel_multi_index(tuple(seen.context.T.astype(int)), tuple(FIELDS.values()))
    else:
        states = seen.simulator.truth.states[seen.rows]
    return exploration / 8 + (1 - exploration) * (_favoured()[states, None] == np.arange(8))


@batched
def titration(seen: Fields) -> Array:
    """Treats what is abnormal, and holds the antibiotic and the ventilation until all that it sees is normal."""
    abnormal = sum(seen[name] != level for name, level in zip(VITALS, NORMAL, strict=True) if hasattr(seen, name))
    return (abnormal > 0) * (ANTIBIOTIC + VENTILATION + VASOPRESSOR * (seen.blood_pressure == 0))
