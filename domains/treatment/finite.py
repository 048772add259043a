"""Patients who follow a finite model. Where the chart shows the whole state, the model is exposed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlapps import Array, Episodes, FiniteKernel, FiniteModel, Spaces, lean_jit, setting, uniform

from .patients import NOISE, Charted, ChartSettings, is_measured


class FiniteSettings(ChartSettings):
    noise: float = setting(0, "The chance that a measurement is read as a neighbouring value", ge=0, le=1)


class FinitePatients(Charted):
    """`fields` are the state's digits. The `measured` can be misread or missing, and the `unseen` are hidden."""

    def __init__(
        self, settings: FiniteSettings, size: int, model: FiniteModel, fields: Mapping[str, int],
        measured: Sequence[str], unseen: Sequence[str] = (), neighbours: Array | None = None,
    ) -> None:  # fmt: skip
        shown = {name: count for name, count in fields.items() if name not in unseen}
        flags = {f"{name}_measured": 2 for name in shown if name in measured and settings.missing}
        super().__init__(Spaces.finite(shown | flags, model.actions), size, model.horizon, 2)
        self.settings, self.truth = settings, FiniteKernel(Spaces.finite(fields, model.actions), size, model)
        self.truth.keys, self.truth.status = self.keys, self.status
        self.digits = self.truth.observation.context
        self.state = [self.truth.states, self.digits, self.tallies]
        self.model = None if unseen or settings.noise or settings.missing else model
        layout = np.array([(list(fields).index(name), count, name in measured) for name, count in shown.items()])
        steps = np.arange(max(fields.values()))[:, None] + [-1, 1]
        self._reading = (
            self.keys,
            self.digits,
            self.observation.context,
            layout,
            steps if neighbours is None else neighbours,
        )

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.truth.start(rows, episodes)
        self.tallies[rows] = 0
        _read(rows, np.zeros(self.size, np.int64), self._reading, self.settings.noise, self.settings.missing)

    def advance(self, actions: Array) -> None:
        (rows,), steps = self.live.nonzero(), self.status["steps"]
        if self.split == "test" or self.size == 1:  # training has no time for timelines
            kept = rows[rows < len(self.history)]
            self.history[kept, steps[kept] - 1] = np.column_stack([steps[kept] - 1, *self.trace(kept, actions[kept])])
        self.tallies[rows, 0] += self.burden[actions[rows]]
        self.truth.advance(actions)
        _read(rows, steps.copy(), self._reading, self.settings.noise, self.settings.missing)

    burden: Array  # of each action

    def trace(self, rows: Array, actions: Array) -> Sequence[Array]:
        """The values of `traces`, after the time."""
        raise NotImplementedError


@lean_jit
def _read(rows: Array, steps: Array, arrays: Any, noise: float, missing: float) -> None:
    keys, digits, context, layout, neighbours = arrays
    for row in rows:
        flag = len(layout)
        for field in range(len(layout)):
            value, fallible, measured = int(digits[row, layout[field, 0]]), layout[field, 2], True
            if fallible and missing:
                context[row, flag] = measured = is_measured(keys[row], steps[row], field, missing)
                flag += 1
            draw = uniform(keys[row], NOISE, 16 * steps[row] + field) if fallible and noise else 1.0
            if draw < noise:
                value = min(max(neighbours[value, int(2 * draw / noise)], 0), layout[field, 1] - 1)
            if measured:
                context[row, field] = value
