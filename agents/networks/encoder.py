"""Turns observations into normalised network inputs, keeping the legal candidates only."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlapps import Array, Graph, Observation, Spaces, jit

CLIP = np.float32(10)
MOST_ONE_HOT = 2048  # fields with more values than this in all are read as numbers
LARGEST_SIDE = 48
NO_ROWS = np.zeros((0, 0), np.float32)


class Inputs(NamedTuple):
    state: Array  # (batch, width): the context, then the mean and the maximum of each column over legal candidates
    rows: Array  # (legal candidates in the batch, width), in the mask's order: the columns, then the context
    mask: Array  # (batch, choices)

    @staticmethod
    def join(parts: Sequence[Inputs]) -> Inputs:
        return Inputs(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def split(self, order: Array, size: int) -> list[Inputs]:
        """The observations numbered in `order`, in minibatches of `size`."""
        state, mask = self.state[order], self.mask[order]
        firsts = range(0, len(order), size)
        if not len(self.rows):
            return [Inputs(state[at : at + size], self.rows, mask[at : at + size]) for at in firsts]
        rows, ends = _reorder_rows(self.rows, self.mask, order)
        pieces = np.split(rows, ends[size - 1 : -1 : size])
        return [Inputs(state[at : at + size], pieces[n], mask[at : at + size]) for n, at in enumerate(firsts)]


class Encoder:
    """Scales by running statistics. They change only in `refresh`, so a rollout and its update see the same inputs."""

    def __init__(self, spaces: Spaces, keep_graph: bool = False, like_rows: bool = False) -> None:
        """With `keep_graph`, any graph follows the state, its links scaled; otherwise it is left out. With
        `like_rows`, a column of a table is scaled alike in all its rows."""
        self._like_rows = like_rows
        self.links = Encoder(Spaces.discrete(spaces.link_columns, 0)) if keep_graph and spaces.link_columns else None
        self._on_graph, width = bool(spaces.link_columns), len(spaces.context) if spaces.link_columns else spaces.width
        self.spaces, self.table, columns = spaces, spaces.table, len(spaces.columns)
        self.image = _shrink(np.zeros((1, spaces.width), np.float32), spaces.image).shape[1:] if spaces.image else ()
        self.one_hot = 0 < sum(spaces.levels) <= MOST_ONE_HOT
        fields = math.prod(self.image) if self.image else sum(spaces.levels) if self.one_hot else width
        self.state_width, self.row_width = fields + 2 * columns, columns + fields if columns else 0
        self._scaled = 0 if self.image or self.one_hot else width
        self.sums = np.zeros((3, columns + self._scaled))  # counts, sums and sums of squares
        self.scaling = np.zeros((2, columns + self._scaled), np.float32)  # means and inverse deviations

    def __call__(self, observation: Observation, rows: Array | None = None, learn: bool = False) -> Inputs:
        """Encodes these rows of the batch, or all. With `learn`, they count towards the next `refresh`."""
        rows = np.arange(len(observation.mask)) if rows is None else rows
        if self.image or self.one_hot:
            return Inputs(self._as_they_are(observation.context[rows]), NO_ROWS, observation.mask[rows])
        whole = observation.context
        if self._on_graph:
            observation = observation._replace(context=whole[:, : self._scaled].copy())
        if learn:
            _accumulate(rows, *observation, self.sums)
        inputs = Inputs(*_encode(rows, *observation, self.scaling))
        if self.links is None:
            return inputs
        state = np.concatenate([inputs.state, whole[rows, self._scaled :]], axis=1)
        _scale_links(Graph.inside(state).links, self.links.sums, self.links.scaling, learn)
        return inputs._replace(state=state)

    def _as_they_are(self, context: Array) -> Array:
        if self.image:
            return _shrink(context, self.spaces.image).reshape(len(context), -1)
        state = np.zeros((len(context), self.state_width), np.float32)
        starts = np.cumsum([0, *self.spaces.levels[:-1]])
        state[np.arange(len(context))[:, None], starts + context.astype(np.int64)] = 1
        return state

    def unscaled(self, values: Array, index: int) -> Array:
        """Back in their own units. `index` counts the columns, then the fields."""
        mean, inverse = self.scaling[:, index]
        return mean + values / inverse if inverse else np.full_like(values, mean)

    def fit(self, observation: Observation) -> None:
        self(observation, learn=True)
        self.refresh()

    def refresh(self) -> None:
        if self.links:
            self.links.refresh()
        sums = self.sums
        if self.table and self._like_rows:
            sums = np.tile(sums.reshape(3, *self.table).sum(1), self.table[0])
        mean, square = sums[1:] / np.maximum(sums[0], 1)
        variance = square - mean**2
        # A field that has never varied is ignored: the network has learned nothing about it.
        varies = variance > 1e-11 * square
        self.scaling[:] = mean, varies / np.sqrt(np.where(varies, variance, 1))

    def _statistics(self) -> dict[str, Array]:
        own: dict[str, Array] = {"encoder.sums": self.sums, "encoder.scaling": self.scaling}
        return own | ({f"links.{name}": part for name, part in self.links._statistics().items()} if self.links else {})

    def arrays(self) -> dict[str, Array]:
        return {name: part.copy() for name, part in self._statistics().items()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        for name, part in self._statistics().items():
            part[:] = arrays[name]


def _shrink(context: Array, shape: tuple[int, ...]) -> Array:
    """Pictures as (batch, channels, height, width) from 0 to 1, averaged over blocks of pixels if they are large."""
    pictures = context.reshape(-1, *shape, *[1] * (3 - len(shape)))
    pictures = np.moveaxis(pictures, 1 + int(np.argmin(pictures.shape[1:])), 1)
    down, across = (math.ceil(side / LARGEST_SIDE) for side in pictures.shape[2:])
    height, width = pictures.shape[2] // down * down, pictures.shape[3] // across * across
    blocks = [pictures[..., y:height:down, x:width:across] for y in range(down) for x in range(across)]
    return np.ascontiguousarray(sum(blocks[1:], blocks[0]) / np.float32(255 * len(blocks)))


@jit
def _accumulate(which: Array, context: Array, candidates: Array, mask: Array, sums: Array) -> None:
    columns = candidates.shape[2]
    for row in which:
        for field in range(context.shape[1]):
            _add(sums, columns + field, np.float64(context[row, field]))
        for choice in range(mask.shape[1]):
            if mask[row, choice]:
                for column in range(columns):
                    _add(sums, column, np.float64(candidates[row, choice, column]))


@jit
def _add(sums: Array, index: int, value: float) -> None:
    sums[0, index] += 1
    sums[1, index] += value
    sums[2, index] += value * value


@jit
def _scale(value: float, scaling: Array, index: int) -> Any:
    return min(max((value - scaling[0, index]) * scaling[1, index], -CLIP), CLIP)


@jit
def _encode(
    which: Array, context: Array, candidates: Array, masks: Array, scaling: Array
) -> tuple[Array, Array, Array]:
    fields, columns, mask = context.shape[1], candidates.shape[2], masks[which]
    state = np.zeros((len(which), fields + 2 * columns), np.float32)
    rows = np.empty((np.count_nonzero(mask) if columns else 0, (columns + fields) * (columns > 0)), np.float32)
    filled = 0
    for index, source in enumerate(which):
        for field in range(fields):
            state[index, field] = _scale(context[source, field], scaling, columns + field)
        first = filled
        for choice in range(mask.shape[1] if columns else 0):
            if mask[index, choice]:
                for column in range(columns):
                    value = rows[filled, column] = _scale(candidates[source, choice, column], scaling, column)
                    state[index, fields + column] += value
                    largest = state[index, fields + columns + column]
                    state[index, fields + columns + column] = value if filled == first else max(largest, value)
                for field in range(fields):
                    rows[filled, columns + field] = state[index, field]
                filled += 1
        for column in range(columns):
            state[index, fields + column] /= max(filled - first, 1)
    return state, rows, mask


@jit
def _scale_links(links: Array, sums: Array, scaling: Array, learn: bool) -> None:
    for row in range(len(links)):
        for link in range(links.shape[1]):
            for column in range(links.shape[2]):
                if learn and (row + link) % 8 == 0:  # links are plenty
                    _add(sums, column, np.float64(links[row, link, column]))
                links[row, link, column] = _scale(links[row, link, column], scaling, column)


@jit
def _reorder_rows(rows: Array, mask: Array, order: Array) -> tuple[Array, Array]:
    """The rows of the observations in `order`, and where each observation's rows end."""
    starts = np.zeros(len(mask) + 1, np.int64)
    for index in range(len(mask)):
        count = 0
        for choice in range(mask.shape[1]):
            count += mask[index, choice]
        starts[index + 1] = starts[index] + count
    ends = np.cumsum(starts[order + 1] - starts[order])
    taken = np.empty((ends[-1], rows.shape[1]), np.float32)
    filled = 0
    for index in order:
        for source in range(starts[index], starts[index + 1]):
            for column in range(rows.shape[1]):
                taken[filled, column] = rows[source, column]
            filled += 1
    return taken, ends
