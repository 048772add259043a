"""What all the models share: differences between patients, imperfect measurements, and a timeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlapps import Array, Kernel, Settings, Spaces, lean_jit, normal, setting, uniform

from .ode import scratch

TRAITS, NOISE, MISSING, OWN = range(4)  # outside sources; a model numbers its own from OWN
TIMELINES = 16


class ChartSettings(Settings):
    noise: float = setting(0, "The standard deviation of a measurement's logarithm", ge=0, le=2)
    missing: float = setting(0, "The chance that a measurement is missing; the last one then stands", ge=0, lt=1)


class PatientSettings(ChartSettings):
    variability: float = setting(0, "Each patient's parameters are scaled by 1 plus or minus half of this", ge=0, le=1)


def with_flags(measured: Sequence[str], *others: str) -> list[str]:
    return [*measured, *(f"{name}_measured" for name in measured), *others]


class Charted(Kernel):
    """Keeps the first rows' timelines. A kernel calls `chart` with the values that `traces` names."""

    recorded_episodes = TIMELINES
    traces: Sequence[str]  # the time first

    def __init__(self, spaces: Spaces, size: int, horizon: int, tallies: int) -> None:
        super().__init__(spaces, size)
        self.history = np.zeros((min(size, TIMELINES), horizon + 1, len(self.traces)), np.float32)
        self.tallies = np.zeros((size, tallies))

    def timeline(self, row: int) -> dict[str, Array]:
        """Each row has a step's doses, and the patient at its start."""
        steps = self.status["steps"][row]
        return dict(zip(self.traces, self.history[row, :steps].T, strict=True)) if row < TIMELINES else {}

    def tables(self, row: int) -> dict[str, dict[str, Array]]:
        return {f"timeline-{type(self).__name__.lower()}": self.timeline(row)}


class Patients(Charted):
    """Patients who follow differential equations."""

    def __init__(self, spaces: Spaces, size: int, horizon: int, states: int, traits: int, tallies: int) -> None:
        super().__init__(spaces, size, horizon, tallies)
        self.body, self.traits, self.pace = np.zeros((size, states)), np.zeros((size, traits)), np.zeros(size)
        self.state = [self.body, self.traits, self.pace, self.tallies, self.hidden]
        self.arrays = (self.keys, self.body, self.traits, self.pace, self.tallies, self.observation.context)
        self.extras = (self.parts, self.history, scratch(states))


@lean_jit
def chart(history: Array, row: int, step: int, values: Any) -> None:
    if row < len(history):
        for index in range(len(values)):
            history[row, step - 1, index] = values[index]


@lean_jit
def varied(key: Any, index: int, variability: float) -> float:
    return 1 + variability * (uniform(key, TRAITS, index) - 0.5)


@lean_jit
def is_measured(key: Any, step: int, field: int, missing: float) -> bool:
    return step == 0 or missing == 0 or uniform(key, MISSING, 16 * step + field) >= missing


@lean_jit
def misread(key: Any, step: int, field: int, noise: float) -> float:
    """The factor by which a measurement is off."""
    return np.exp(noise * normal(key, NOISE, 16 * step + field)) if noise else 1.0
