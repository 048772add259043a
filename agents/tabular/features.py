"""Every value here is a sum of weights times features. A table is the case of one feature, which is 1."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlapps import Array, Observation, Spaces, jit

from ..networks.encoder import Encoder

HASHED_TILES = 2**17


class Features(NamedTuple):
    """For each row and action, the weights that are in play and how strongly."""

    indices: Array  # (batch, actions, active)
    strengths: Array
    mask: Array  # (batch, actions)

    @classmethod
    def blank(cls, size: int, actions: int, active: int) -> Features:
        shape = (size, actions, active)
        return cls(np.zeros(shape, np.int64), np.ones(shape), np.zeros(shape[:2], np.bool_))


def feature_kind(spaces: Spaces, settings: Any) -> str:
    automatic = {"finite": "table", "candidates": "afterstate"}.get(spaces.form, "tiles")
    return automatic if settings.features == "auto" else settings.features


class Coder:
    """Writes the features of observations. With `by_action` false, all actions share a state's weights."""

    def __init__(self, spaces: Spaces, settings: Any, by_action: bool) -> None:
        self.kind, self.settings, self.levels = feature_kind(spaces, settings), settings, np.array(spaces.levels)
        self.encoder = Encoder(spaces)
        self.stride = spaces.choices if by_action and self.kind != "afterstate" else 1
        cells, self.active = {
            "table": (math.prod(spaces.levels), 1),
            "tiles": (HASHED_TILES, settings.tilings),
            "som": (settings.map_side**2, 1),
            "afterstate": (self.encoder.row_width + 1, self.encoder.row_width + 1),
        }[self.kind]
        self.size = cells * self.stride
        self.units = np.zeros((cells if self.kind == "som" else 0, self.encoder.state_width))

    def fit(self, sample: Observation, rng: np.random.Generator) -> None:
        self.encoder.fit(sample)
        if self.kind == "som":
            states = self.encoder(sample).state
            self.units[:] = rng.choice(states, len(self.units))
            for progress in np.linspace(0, 1, 20):
                radius = self.settings.map_side / 2 * (1 - progress) + 0.5
                _organise(self.units, rng.choice(states, 10 * len(self.units)), 0.3 - 0.25 * progress, radius)

    def write(self, seen: Observation, rows: Array, out: Features, plasticity: float = 0.0) -> None:
        """`plasticity`, from 0 to 1, is how much a self-organising map still moves towards what it sees."""
        if self.kind == "table":
            _write_table(rows, seen.context, seen.mask, self.levels, self.stride, *out)
            return
        inputs = self.encoder(seen, rows)
        out.mask[rows] = inputs.mask
        if self.kind == "afterstate":
            _write_rows(rows, inputs.rows, *out)
        elif self.kind == "tiles":
            _write_cells(rows, _tiles(inputs.state, self.active, self.settings.tile_width), self.stride, out.indices)
        else:
            winners = _organise(self.units, inputs.state, 0.01 * plasticity, 0.5)
            _write_cells(rows, winners[:, None].copy(), self.stride, out.indices)

    def arrays(self) -> dict[str, Array]:
        return self.encoder.arrays() | {"units": self.units.copy()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.encoder.load(arrays)
        self.units[:] = arrays["units"]


@jit
def _write_table(
    rows: Array, context: Array, masks: Array, levels: Array, stride: int, indices: Array, strengths: Array, mask: Array
) -> None:
    for row in rows:
        state = 0
        for field in range(len(levels)):
            state = state * levels[field] + min(max(int(context[row, field]), 0), levels[field] - 1)
        for action in range(mask.shape[1]):
            indices[row, action, 0], mask[row, action] = state * stride + action * (stride > 1), masks[row, action]


@jit
def _write_cells(rows: Array, cells: Array, stride: int, indices: Array) -> None:
    for index, row in enumerate(rows):
        for action in range(indices.shape[1]):
            for slot in range(indices.shape[2]):
                indices[row, action, slot] = cells[index, slot] * stride + action * (stride > 1)


@jit
def _write_rows(rows: Array, legal_rows: Array, indices: Array, strengths: Array, mask: Array) -> None:
    """The last feature is the constant 1."""
    taken = 0
    for row in rows:
        for action in range(mask.shape[1]):
            if mask[row, action]:
                for slot in range(indices.shape[2]):
                    indices[row, action, slot] = slot
                    strengths[row, action, slot] = legal_rows[taken, slot] if slot < legal_rows.shape[1] else 1
                taken += 1


@jit
def _tiles(states: Array, tilings: int, width: float) -> Array:
    """Grids that are offset by odd multiples of a fraction of a tile. Hashing spares them any bounds."""
    cells = np.empty((len(states), tilings), np.int64)
    for row, tiling in np.ndindex(cells.shape):
        code = tiling
        for field in range(states.shape[1]):
            tile = int(np.floor(states[row, field] / width + tiling * (2 * field + 1) / tilings))
            code = (code * 1_000_003 + tile * 7919 + 12_345) * 48_271 % 2_147_483_647
        cells[row, tiling] = code % HASHED_TILES
    return cells


@jit
def _organise(units: Array, states: Array, rate: float, radius: float) -> Array:
    """Kohonen's rule: each state's nearest unit, and its neighbours on the square map, move towards it."""
    side, winners = int(np.sqrt(len(units)) + 0.5), np.zeros(len(states), np.int64)
    for row in range(len(states)):
        nearest = np.inf
        for unit in range(len(units)):
            distance = 0.0
            for field in range(units.shape[1]):
                distance += (units[unit, field] - states[row, field]) ** 2
            if distance < nearest:
                nearest, winners[row] = distance, unit
        for unit in range(len(units) if rate else 0):
            apart = (unit // side - winners[row] // side) ** 2 + (unit % side - winners[row] % side) ** 2
            if apart < 9 * radius**2:
                pull = rate * np.exp(-apart / (2 * radius**2))
                for field in range(units.shape[1]):
                    units[unit, field] += pull * (states[row, field] - units[unit, field])
    return winners
