"""Epoetin for anaemia: the model of Yan et al. (2012), which we have adapted to a patient with kidney failure."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Spaces, batched, lean_jit, normal, setting, uniform

from .ode import integrate
from .patients import OWN, TRAITS, ChartSettings, Patients, chart, is_measured, misread, with_flags

DOSES = np.round(np.append(0, 600 * 1.25 ** np.arange(17)), -1)  # IU, on Monday, Wednesday and Friday
GAPS = (48.0, 48.0, 72.0)  # hours
LOW, HIGH, OVERSHOOT = 11.5, 12.5, 14.0  # g/dL
CLEARANCE, VOLUME, STIMULATION, SUPPLY, PROGENITORS, RENEWAL, LIFESPAN, MATURING = range(8)  # traits
TOLERANCE = 1e-5


class AnaemiaSettings(ChartSettings.with_defaults(noise=0.02)):  # type: ignore[misc]
    renal: bool = setting(True, "Our renal patient; false gives the published healthy volunteer")
    variability: float = setting(1, "The differences between patients, where 1 is the published spread", ge=0, le=2)
    weeks: int = setting(2, "Between decisions", "weeks", ge=1, le=12)
    horizon: int = setting(26, "An episode is cut short after this", "steps", ge=1, le=1000)
    doses: tuple[float, ...] = setting(tuple(DOSES), "The doses on offer, given three times a week", "IU", min_length=2)


class Anaemia(Patients):
    traces = ("week", "haemoglobin (g/dL)", "epoetin (IU a dose)")
    objectives = ("efficacy", "side_effects")

    def __init__(self, settings: AnaemiaSettings, size: int, episodes: Episodes) -> None:
        fields = with_flags(["haemoglobin"], "change", "dose_level", "earlier_dose_level", "week")
        super().__init__(Spaces.discrete(fields, len(settings.doses)), size, settings.horizon, 7, 8, 3)
        self.settings, self.doses = settings, np.abs(settings.doses)

    def start(self, rows: Array, episodes: Episodes) -> None:
        _start(rows, self.arrays, self.settings.renal, self.settings.variability, self.settings.noise)

    def advance(self, actions: Array) -> None:
        s = self.settings
        _advance(actions, self.status, self.arrays, self.extras, self.doses, s.weeks, s.noise, s.missing, s.horizon)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        (in_range, given, peak), weeks = self.tallies[rows].T, self.status["steps"][rows] * self.settings.weeks
        return {"time_in_range": in_range / weeks, "epoetin": given / weeks, "overshoot": peak > OVERSHOOT}


@lean_jit
def _stimulation(epoetin: float, receptors: float, traits: Array) -> tuple[float, float]:
    """The epoetin that is bound to receptors, and the stimulation that it gives."""
    level = epoetin / traits[VOLUME]
    bound = receptors * level / (412 + level)
    return bound, traits[STIMULATION] * bound / (6.68 + bound)


@lean_jit
def rates(values: Array, traits: Array, slopes: Array) -> None:
    """Epoetin in plasma and in tissue; three stages of precursors; reticulocytes; red cells."""
    bound, stimulation = _stimulation(values[0], values[3], traits)
    exchange, maturing = 0.0724 * values[0] - 0.17 * values[1], stimulation * values[2]
    cleared = traits[CLEARANCE] * values[0] / traits[VOLUME] + 1.32 * traits[VOLUME] * bound
    slopes[0], slopes[1] = traits[SUPPLY] - cleared - exchange, exchange
    slopes[2] = (traits[MATURING] - maturing) / 58 + traits[RENEWAL] * (traits[PROGENITORS] - values[2])
    slopes[3], slopes[4] = (32 * maturing - values[3]) / 58, (values[3] - values[4]) / 58
    slopes[5], slopes[6] = (values[4] - values[5]) / 58, values[5] / 58000 - values[6] / traits[LIFESPAN]


@lean_jit
def haemoglobin(body: Array) -> float:
    return 3.03 * (body[6] + body[5] / 1000)


@lean_jit
def _start(rows: Array, arrays: Any, renal: bool, variability: float, noise: float) -> None:
    """Every patient starts in a steady state, from which the other constants follow."""
    keys, bodies, all_traits, pace, tallies, context = arrays
    for row in rows:
        key, body, traits = keys[row], bodies[row], all_traits[row]
        for index, (typical, variance) in enumerate(((0.374, 0.292), (4.51, 0.0959), (0.0756, 0.844))):
            traits[index] = typical * np.exp(variability * np.sqrt(variance) * normal(key, TRAITS, index))
        cells, traits[LIFESPAN], traits[RENEWAL] = 4.581, 4.581 * 58000 / 49, 0.0
        if renal:
            cells = (8.5 + variability * (2 * uniform(key, OWN, 0) - 1)) / 3.03
            traits[LIFESPAN], traits[RENEWAL] = 24 * (80 + 20 * variability * (2 * uniform(key, OWN, 1) - 1)), 1 / 200
        body[0], body[6] = 12.5 * traits[VOLUME], cells
        body[1] = body[0] * 0.0724 / 0.17
        body[3] = body[4] = body[5] = cells * 58000 / traits[LIFESPAN]
        bound, stimulation = _stimulation(body[0], body[3], traits)
        traits[SUPPLY], traits[MATURING] = 12.5 * traits[CLEARANCE] + 1.32 * traits[VOLUME] * bound, body[3] / 32
        body[2] = traits[PROGENITORS] = traits[MATURING] / stimulation
        pace[row], tallies[row, 0], tallies[row, 1], tallies[row, 2] = 1.0, 0, 0, 0
        context[row, 0], context[row, 1] = haemoglobin(body) * misread(key, 0, 0, noise), 1
        context[row, 2] = context[row, 3] = context[row, 4] = context[row, 5] = 0


@lean_jit
def _advance(
    actions: Array, status: Array, arrays: Any, extras: Any, doses: Array, weeks: int, noise: float, missing: float,
    horizon: int,
) -> None:  # fmt: skip
    (keys, bodies, traits, pace, tallies, context), (parts, history, work) = arrays, extras
    for row in range(len(status)):
        record, body, dose = status[row], bodies[row], doses[actions[row]]
        if not record.live:
            continue
        chart(history, row, record.steps, (float(weeks * (record.steps - 1)), haemoglobin(body), dose))
        efficacy = side_effects = level = 0.0
        for _ in range(weeks):
            for gap in GAPS:
                body[0] += dose
                pace[row] = integrate(rates, traits[row], 7, body, gap, min(pace[row], 3.0), TOLERANCE, 10.0, work)
            level = haemoglobin(body)
            in_range = LOW <= level <= HIGH
            efficacy += in_range - 0.5 * max(LOW - level, 0)
            side_effects -= max(level - HIGH, 0) + dose / 50_000
            tallies[row, 0], tallies[row, 1] = tallies[row, 0] + in_range, tallies[row, 1] + len(GAPS) * dose
            tallies[row, 2] = max(tallies[row, 2], level)
        parts[row, 0], parts[row, 1], record.reward = efficacy, side_effects, efficacy + side_effects
        record.elapsed, record.truncated = weeks, record.steps >= horizon
        context[row, 1] = measured = is_measured(keys[row], record.steps, 0, missing)
        reading = level * misread(keys[row], record.steps, 0, noise) if measured else context[row, 0]
        context[row, 0], context[row, 2] = reading, reading - context[row, 0]
        context[row, 3], context[row, 4], context[row, 5] = actions[row], context[row, 3], weeks * record.steps


@batched
def titration(seen: Fields, first: int = 16, gain: float = 4.0, foresight: float = 1.5) -> Array:
    """From the dose level `first`: `gain` levels for each g/dL by which the trend, `foresight` steps on, misses 12."""
    miss = (LOW + HIGH) / 2 - seen.haemoglobin - foresight * seen.change
    level = np.where(seen.week < 2 * seen.settings.weeks, first, seen.dose_level + np.round(gain * miss))
    return level.clip(0, len(seen.settings.doses) - 1)
