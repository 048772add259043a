"""Chemotherapy in the model of Ahn and Park (2011), with the constants and reward of DTR-Bench (Luo et al., 2024)."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Spaces, batched, lean_jit, setting

from .ode import integrate
from .patients import Patients, PatientSettings, chart, is_measured, misread, varied, with_flags

START = (0.9, 0.2, 0.005, 0.0)  # normal cells, tumour, immune cells, drug
# The tumour's growth, the supply of immune cells, and the drug's kill of normal, tumour and immune cells.
NOMINAL = (1.5, 0.33, 0.1, 0.3, 0.2)
HIGHEST = (2.0, 2.0, 1.0)  # readings
DAYS, LETHAL, DEATH = 0.25, 0.7 * START[0], -100.0
TOLERANCE = 1e-6


class ChemoSettings(PatientSettings):
    levels: int = setting(5, "Evenly spaced doses from none to the most tolerated; 0 makes it continuous", ge=0, le=100)
    horizon: int = setting(600, "An episode is cut short after this", "steps of 6 hours", ge=1, le=100_000)

    def action(self, dose: Array) -> Array:
        return np.round(dose * (self.levels - 1)) if self.levels > 1 else dose


class Chemo(Patients):
    traces = ("day", "tumour", "normal cells", "immune cells", "dose (of the most tolerated)")
    objectives = ("efficacy", "side_effects")

    def __init__(self, settings: ChemoSettings, size: int, episodes: Episodes) -> None:
        fields = with_flags(["tumour", "immune_cells", "drug"], "day")
        spaces = (
            Spaces.discrete(fields, settings.levels) if settings.levels > 1 else Spaces.continuous(fields, [0], [1])
        )
        super().__init__(spaces.with_hidden(["normal_cells"]), size, settings.horizon, 4, len(NOMINAL), 1)
        self.settings = settings

    def start(self, rows: Array, episodes: Episodes) -> None:
        _start(rows, self.arrays, self.settings.variability, self.settings.noise)
        self.hidden[rows] = START[0]

    def advance(self, actions: Array) -> None:
        s = self.settings
        doses = actions / (s.levels - 1) if s.levels > 1 else actions[:, 0].astype(float)
        _advance(doses, self.status, self.arrays, self.extras, self.hidden, s.noise, s.missing, s.horizon)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        normal, tumour = self.body[rows, :2].T
        return {"final_tumour": tumour / START[1], "total_dose": self.tallies[rows, 0], "died": normal < LETHAL}


@lean_jit
def rates(values: Array, inputs: Any, slopes: Array) -> None:
    (dose, traits), normal, tumour, immune, drug = inputs, values[0], values[1], values[2], values[3]
    kill = 1 - np.exp(-drug)
    slopes[0] = normal * (1 - normal - tumour - traits[2] * kill)
    slopes[1] = tumour * (traits[0] * (1 - tumour) - 0.5 * immune - normal - traits[3] * kill)
    slopes[2] = traits[1] + immune * (0.01 * tumour / (0.3 + tumour) - tumour - 0.2 - traits[4] * kill)
    slopes[3] = dose - drug


@lean_jit
def _observe(row: int, step: int, arrays: Any, noise: float, missing: float) -> None:
    keys, body, _, _, _, context = arrays
    for field in range(3):
        context[row, 3 + field] = measured = is_measured(keys[row], step, field, missing)
        if measured:
            context[row, field] = min(body[row, 1 + field] * misread(keys[row], step, field, noise), HIGHEST[field])
    context[row, 6] = DAYS * step


@lean_jit
def _start(rows: Array, arrays: Any, variability: float, noise: float) -> None:
    keys, body, traits, pace, tallies, _ = arrays
    for row in rows:
        for index in range(4):
            body[row, index] = START[index]
        for index in range(len(NOMINAL)):
            traits[row, index] = NOMINAL[index] * varied(keys[row], index, variability)
        pace[row], tallies[row, 0] = DAYS, 0
        _observe(row, 0, arrays, noise, 0.0)


@lean_jit
def _advance(
    doses: Array, status: Array, arrays: Any, extras: Any, hidden: Array, noise: float, missing: float, horizon: int
) -> None:
    (_, bodies, traits, pace, tallies, _), (parts, history, work) = arrays, extras
    for row in range(len(status)):
        record, body, dose = status[row], bodies[row], doses[row]
        if not record.live:
            continue
        efficacy, side_effects = body[0] / START[0] - body[1] / START[1], -dose
        chart(history, row, record.steps, (DAYS * (record.steps - 1), body[1], body[0], body[2], dose))
        pace[row] = integrate(rates, (dose, traits[row]), 4, body, DAYS, pace[row], TOLERANCE, 1e-2, work)
        for index in (1, 3):  # what decays would reach the tiny numbers that processors are slow on
            body[index] *= body[index] > 1e-30
        tallies[row, 0] += DAYS * dose
        record.elapsed, record.terminated, hidden[row, 0] = DAYS, body[0] < LETHAL, body[0]
        record.truncated = record.steps >= horizon and not record.terminated
        if record.terminated:
            efficacy, side_effects = DEATH, 0.0
        parts[row, 0], parts[row, 1], record.reward = efficacy, side_effects, efficacy + side_effects
        _observe(row, record.steps, arrays, noise, missing)


def physics(settings: ChemoSettings, context: Array, actions: Array) -> tuple[Array, Array]:
    """One Euler step of the nominal equations. The normal cells cannot be seen, so they are put at equilibrium."""
    tumour, immune, drug = context[:, :3].T
    doses = actions / (settings.levels - 1) if settings.levels > 1 else actions[:, 0]
    normal, slopes, following = (
        1 - tumour - NOMINAL[2] * (1 - np.exp(-drug)),
        np.zeros((4, len(context))),
        context.copy(),
    )
    getattr(rates, "py_func", rates)(np.array([normal, tumour, immune, drug]), (doses, NOMINAL), slopes)
    following[:, :3] += DAYS * slopes[1:].T
    following[:, -1] += DAYS
    return following, normal / START[0] - tumour / START[1] - doses


@batched
def full_dose(seen: Fields, dose: float = 1.0) -> Array:
    """The same dose throughout."""
    return seen.settings.action(np.full_like(seen.day, dose))


@batched
def cycles(seen: Fields, on: float = 20, off: float = 130) -> Array:
    """The full dose for `on` days, then none for `off`."""
    return seen.settings.action(1.0 * (seen.day % (on + off) < on))


@batched
def titration(seen: Fields, tumour: float = 0.15) -> Array:
    """The full dose while the tumour is larger than `tumour`."""
    return seen.settings.action(1.0 * (seen.tumour > tumour))
