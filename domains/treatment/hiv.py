"""Structured interruptions of HIV treatment: the model of Adams et al. (2004), in the task of Ernst et al. (2006)."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Spaces, batched, lean_jit, setting

from .ode import integrate
from .patients import Patients, PatientSettings, chart, is_measured, misread, varied, with_flags

FIELDS = ("healthy_cd4", "infected_cd4", "healthy_macrophages", "infected_macrophages", "virus", "immune_effectors")
START = (163573.0, 11945.0, 5.0, 46.0, 63919.0, 24.0)  # in each mL
NOMINAL = (8e-7, 1e-4, 0.34)  # the two rates of infection, and the RTI's share of its efficacy in macrophages
DAYS = 5.0
NONE, BOTH = 0, 3  # 1 is the protease inhibitor alone, and 2 the reverse transcriptase inhibitor
TOLERANCE = 2e-6
AIDS = 200_000  # CD4 cells in each mL


class HivSettings(PatientSettings):
    horizon: int = setting(200, "An episode is cut short after this", "steps of 5 days", ge=1, le=10_000)


class Hiv(Patients):
    traces = ("day", "virus (log10 /mL)", "immune effectors (log10 /mL)", "CD4 (/mm3)", "RTI efficacy", "PI efficacy")
    objectives = ("efficacy", "side_effects")

    def __init__(self, settings: HivSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.discrete(with_flags(FIELDS, "day"), 4), size, settings.horizon, 6, 3, 2)
        self.settings = settings

    def start(self, rows: Array, episodes: Episodes) -> None:
        _start(rows, self.arrays, self.settings.variability, self.settings.noise)

    def advance(self, actions: Array) -> None:
        settings = self.settings
        _advance(actions, self.status, self.arrays, self.extras, settings.noise, settings.missing, settings.horizon)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        load, burden = self.tallies[rows].T / self.status["steps"][rows]
        return {"viral_load": load, "drug_burden": burden, "aids": self.body[rows, :2].sum(1) < AIDS}


@lean_jit
def rates(values: Array, inputs: Any, slopes: Array) -> None:
    first, second, production = inputs
    cd4, infected_cd4, macrophages, infected_macrophages = values[0], values[1], values[2], values[3]
    virus, effectors, infected = values[4], values[5], infected_cd4 + infected_macrophages
    new_cd4, new_macrophages, dying = first * virus * cd4, second * virus * macrophages, 0.7 + 1e-5 * effectors
    slopes[0] = 10000 - 0.01 * cd4 - new_cd4
    slopes[1] = new_cd4 - dying * infected_cd4
    slopes[2] = 31.98 - 0.01 * macrophages - new_macrophages
    slopes[3] = new_macrophages - dying * infected_macrophages
    slopes[4] = production * infected - 13 * virus - new_cd4 - new_macrophages
    slopes[5] = 1 + effectors * (infected * (0.3 / (infected + 100) - 0.25 / (infected + 500)) - 0.1)


@lean_jit
def _observe(row: int, step: int, arrays: Any, noise: float, missing: float) -> None:
    keys, body, _, _, _, context = arrays
    for field in range(6):
        context[row, 6 + field] = measured = is_measured(keys[row], step, field, missing)
        if measured:
            context[row, field] = np.log10(abs(body[row, field]) * misread(keys[row], step, field, noise) + 1e-10)
    context[row, 12] = DAYS * step


@lean_jit
def _start(rows: Array, arrays: Any, variability: float, noise: float) -> None:
    keys, body, traits, pace, tallies, _ = arrays
    for row in rows:
        for index in range(6):
            body[row, index] = START[index]
        for index in range(3):
            traits[row, index] = NOMINAL[index] * varied(keys[row], index, variability)
        pace[row], tallies[row, 0], tallies[row, 1] = 0.05, 0, 0
        _observe(row, 0, arrays, noise, 0.0)


@lean_jit
def _advance(
    actions: Array, status: Array, arrays: Any, extras: Any, noise: float, missing: float, horizon: int
) -> None:
    (_, bodies, traits, pace, tallies, _), (parts, history, work) = arrays, extras
    for row in range(len(status)):
        record, body = status[row], bodies[row]
        if not record.live:
            continue
        rti, pi, load = 0.7 * (actions[row] // 2), 0.3 * (actions[row] % 2), np.log10(body[4] + 1)
        efficacy, side_effects = 1000 * body[5] - 0.1 * body[4], -20000 * (rti**2 + pi**2)
        parts[row, 0], parts[row, 1], record.reward = efficacy, side_effects, efficacy + side_effects
        tallies[row, 0] += load
        tallies[row, 1] += rti + pi
        day, cd4 = DAYS * (record.steps - 1), (body[0] + body[1]) / 1000
        chart(history, row, record.steps, (day, load, np.log10(body[5]), cd4, rti, pi))
        inputs = ((1 - rti) * traits[row, 0], (1 - traits[row, 2] * rti) * traits[row, 1], 70 * (1 - pi))
        pace[row] = integrate(rates, inputs, 6, body, DAYS, pace[row], TOLERANCE, 1e-6, work)
        record.elapsed, record.truncated = DAYS, record.steps >= horizon
        _observe(row, record.steps, arrays, noise, missing)


@batched
def cycles(seen: Fields, on: float = 25, off: float = 5) -> Array:
    """Both drugs for `on` days, then none for `off`."""
    return BOTH * (seen.day % (on + off) < on)


@batched
def titration(seen: Fields, virus: float = 1000, effectors: float = 200_000) -> Array:
    """Both drugs while the viral load is above `virus`, until the immune effectors reach `effectors`."""
    return BOTH * ((seen.virus > np.log10(virus)) & (seen.immune_effectors < np.log10(effectors)))
