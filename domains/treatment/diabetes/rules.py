"""What a person with a pump would do. Rules think in multiples of the prescription."""

import numpy as np

from rlapps import Array, Episodes, Fields, batched

from .cohort import DiabetesSettings
from .simulator import EXCESS, GLUCOSE, INSULIN, TREND, Diabetes

# Proportional, integral and derivative gains, insulin feedback, the basal rate at 140 mg/dL, and the meal bolus.
FIRST_GAINS = np.array([0.01, 0.002, 0.3, 0.05, 1.0, 1.0])
ROUNDS, CANDIDATES, DAYS, ELITE = 5, 24, 6, 5


def _pump(seen: Fields, basal: Array | float, bolus: Array | float) -> Array:
    units = (
        (seen.basal_rate, seen.suggested_bolus)
        if seen.settings.dosing == "absolute"
        else (np.ones_like(seen.meal),) * 2
    )
    return np.hstack([basal * units[0], bolus * units[1]])


@batched
def basal_only(seen: Fields) -> Array:
    """The prescribed basal rate, and nothing for meals."""
    return _pump(seen, 1, 0)


@batched
def basal_bolus(seen: Fields, correction: bool = True) -> Array:
    """The basal rate; at a meal, grams / CR, plus (glucose - 140) / CF above 150 mg/dL."""
    return _pump(seen, 1, 1 if correction else seen.meal / seen.carb_ratio / seen.suggested_bolus.clip(min=1e-9))


def _control(context: Array, gains: Array) -> Array:
    signals = context[:, [GLUCOSE, EXCESS, TREND, INSULIN]] * [1, 1, 1, -1] - [140, 0, 0, 0]
    return np.column_stack([gains[:, 4] + (gains[:, :4] * signals).sum(1), gains[:, 5]])


@batched
def pid(seen: Fields) -> Array:
    """A PID controller of the basal rate, with meal boluses: a hybrid closed loop, tuned for each patient."""
    controls = _control(seen.context, seen.settings.pid_gains[seen.simulator.who[seen.rows]])
    return _pump(seen, controls[:, :1], controls[:, 1:])


def tune_pid(settings: DiabetesSettings) -> Array:
    """The cross-entropy method on training days, for all patients at once."""
    settings = DiabetesSettings.model_validate(dict(settings) | {"dosing": "relative", "days": 1})
    count, rng = len(settings.cohort[0]), np.random.default_rng(0)
    mean, spread = np.log(FIRST_GAINS) + np.zeros((count, 1)), np.array([0.8, 1, 0.8, 1, 0.2, 0.25])
    rows, numbers = np.arange(CANDIDATES * DAYS * count), np.tile(np.arange(DAYS * count), CANDIDATES)
    batch = Diabetes(settings, len(rows), Episodes.of("train", [0]))
    for stage in range(ROUNDS):
        tried = mean + spread * rng.standard_normal((CANDIDATES, *mean.shape))
        gains = np.exp(tried).repeat(DAYS, axis=0).reshape(len(rows), -1)
        batch.reset(rows, Episodes.of("train", numbers + stage * DAYS * count))
        while batch.live.any():
            batch.step(_control(batch.observation.context, gains))
        returns = batch.status["total"].reshape(CANDIDATES, DAYS, count).mean(1)
        elite = np.take_along_axis(tried, np.argsort(-returns, axis=0)[:ELITE, :, None], axis=0)
        mean, spread = elite.mean(0), (elite.std(0) + spread) / 2
    return np.exp(mean)
