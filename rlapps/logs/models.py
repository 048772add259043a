"""What is fitted to a log: the chances of its actions, and a target policy's values (fitted Q evaluation).

Both are averages within cells of similar states. Where states repeat, each is its own cell; otherwise the cells are the
leaves of a small random forest, grown on the other half of the episodes.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..simulators.compiler import jit
from ..simulators.spaces import Array
from .log import UNKNOWN, Log

TREES = 8
TREE_ROWS = 30_000
MOST_WORK = 150_000_000  # additions in one fit; a larger log is fitted on a sample of its episodes
RESAMPLES = (8, 40)
END, UNSEEN = -1, -2  # in place of a next decision


class Target(NamedTuple):
    """A policy's chances in each distinct situation that the log holds."""

    chances: Array  # (situations, actions)
    states: Array  # each situation's
    now: Array  # each row's situation
    then: Array  # the next one, or UNKNOWN


class Models:
    def __init__(self, log: Log, discount: float, seed: int) -> None:
        self.log, self.discount, self.rng = log, discount, np.random.default_rng(seed)
        self.order = self.rng.permutation(len(log.lengths))
        self.half = (self.order % 2).astype(np.int8)[log.episodes]
        self.tabular = bool(log.spaces.levels) or len(log.seen.mask) <= max(len(log) / 5, 1)

    def _cells(self, targets: Array | None, grown_on: Array, per_action: int) -> Array:
        """(states, trees), numbered through all trees. With no `targets`, the trees tell the actions apart."""
        log = self.log
        if self.tabular or not len(grown_on):
            return np.arange(len(log.seen.mask), dtype=np.int32)[:, None] * self.tabular
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor  # slow to import

        rows = self.rng.permutation(grown_on)[:TREE_ROWS]
        forest = (RandomForestClassifier if targets is None else RandomForestRegressor)(
            TREES, min_samples_leaf=max(per_action * log.spaces.choices, int(len(rows) ** 0.5)),
            max_features=min(log.features.shape[1], 8), random_state=int(self.rng.integers(2**31)),
        ).fit(log.features[log.states[rows]], (log.actions if targets is None else targets)[rows])  # fmt: skip
        cells, first = np.empty((len(log.features), TREES), np.int16), 0  # leaves are large, so they are few
        for index, tree in enumerate(forest.estimators_):
            cells[:, index], first = tree.tree_.apply(log.features) + first, first + tree.tree_.node_count
        return cells

    @cached_property
    def _action_counts(self) -> list[tuple[Array, Array, Array]]:
        """For each part of the rows: those rows, the cells, and how often each action was taken in each cell."""
        log, parts = self.log, []
        for side in (None,) if self.tabular else (0, 1):
            rows = np.arange(len(log)) if side is None else np.flatnonzero(self.half == side)
            cells = self._cells(None, np.flatnonzero(self.half != side), per_action=10)
            counts = np.zeros((cells.max() + 1, log.spaces.choices))
            _count(cells, log.states[rows], log.actions[rows], counts)
            parts.append((rows, cells, counts))
        return parts

    @cached_property
    def behaviour(self) -> Array:
        """The logged actions' chances, as their frequencies in similar states."""
        log, chances = self.log, np.zeros(len(self.log))
        for rows, cells, counts in self._action_counts:
            shares = counts / counts.sum(1, keepdims=True).clip(min=1)
            for tree in cells.T:
                chances[rows] += shares[tree[log.states[rows]], log.actions[rows]] / cells.shape[1]
        return chances

    def unseen_mass(self, target: Target) -> float:
        """The target's mean chance of an action that the log never shows in similar states."""
        parts = self._action_counts
        totals = (
            _unseen(cells, counts, target.chances, target.states, target.now[rows]) for rows, cells, counts in parts
        )
        return sum(totals) / len(self.log)

    @cached_property
    def _to_come(self) -> Array:
        """The rest of the return."""
        sums = self.log.rewards[::-1].cumsum()[::-1]
        return sums - np.append(sums, 0)[self.log.lasts + 1][self.log.episodes]

    @cached_property
    def _value_cells(self) -> list[Array]:
        """Grown on each half."""
        return [self._cells(self._to_come, np.flatnonzero(self.half == side), per_action=4) for side in (0, 1)]

    @cached_property
    def _steadiness(self) -> float:
        """A model for the doubly robust forms leans on the mean as if from this many rows: noise over signal."""
        log, rows = self.log, self._fitted_rows
        groups = self._value_cells[0][log.states[rows], 0].astype(np.int64) * log.spaces.choices + log.actions[rows]
        counts, values = np.bincount(groups), self._to_come[rows]
        means = np.bincount(groups, values) / counts.clip(min=1)
        noise = np.square(values - means[groups]).sum() / max(len(rows) - np.count_nonzero(counts), 1)
        return float(np.clip(noise / max(values.var() - noise, 1e-300) / log.lengths.mean(), 1, 300))

    @cached_property
    def _work(self) -> int:
        """For each row that is fitted."""
        return int(self.log.lengths.max()) * (4 if self.tabular else TREES * (2 + self.log.spaces.choices))

    @cached_property
    def _fitted_rows(self) -> Array:
        affordable = max(len(self.order) * MOST_WORK / (self._work * len(self.log)), 4)
        return np.flatnonzero((self.order < affordable)[self.log.episodes])

    def _fit(self, target: Target, cells: Array, rows: Array, weights: Array, asked: Array, steady: float) -> Array:
        """Q and V of the `asked` rows, (2, rows), from these weighted rows."""
        log, horizon = self.log, int(self.log.lengths.max())
        then = np.where(log.ends[rows], END, np.where(target.then[rows] == UNKNOWN, UNSEEN, target.then[rows]))
        needed = np.unique(then[then >= 0])
        order = np.argsort(log.steps[asked].astype(np.int16 if horizon < 2**15 else np.int32), kind="stable")
        offsets = np.searchsorted(log.steps[asked[order]], np.arange(horizon + 1))
        fitted = (log.states[rows], log.actions[rows], log.rewards[rows], log.steps[rows], weights, then)
        values = np.zeros((2, len(asked)))
        values[:, order] = _backward(
            cells, *fitted, target.chances, target.states, needed, target.now[asked[order]], log.actions[asked[order]],
            offsets, self.discount, steady,
        )  # fmt: skip
        return values

    def cross_fitted(self, target: Target) -> Array:
        """Each row's Q and V, from the other half of the episodes."""
        values = np.zeros((2, len(self.log)))
        for side in (0, 1):
            rows, asked = self._fitted_rows[self.half[self._fitted_rows] == side], np.flatnonzero(self.half != side)
            values[:, asked] = self._fit(
                target, self._value_cells[side], rows, np.ones(len(rows)), asked, self._steadiness
            )
        return values

    def direct(self, target: Target) -> float:
        """The mean value of the first states, each by the other half of the episodes."""
        total, firsts = 0.0, self.log.firsts
        for side in (0, 1):
            rows, asked = self._fitted_rows[self.half[self._fitted_rows] == side], firsts[self.half[firsts] != side]
            total += self._fit(target, self._value_cells[side], rows, np.ones(len(rows)), asked, 0)[1].sum()
        return total / len(firsts)

    def fitted_q(self, target: Target, returns: Array) -> tuple[float, float, float]:
        """The value, its variance, and that of its lead on the mean of `returns`: by Rubin's bootstrap of episodes."""
        log, rows = self.log, self._fitted_rows
        episodes = np.unique(log.episodes[rows])
        resamples = int(np.clip(MOST_WORK / (self._work * len(rows)), *RESAMPLES))
        figures = np.zeros((1 + resamples, 2))
        for draw in range(1 + resamples):
            weights = self.rng.exponential(size=len(log.lengths)) if draw else np.ones(len(log.lengths))
            for side in (0,) if self.tabular else (0, 1):
                own = rows if self.tabular else rows[self.half[rows] != side]
                starts = self._fit(
                    target, self._value_cells[side], own, weights[log.episodes[own]], log.firsts[episodes], 0
                )
                figures[draw, 0] += np.average(starts[1], weights=weights[episodes]) / (1 if self.tabular else 2)
            figures[draw, 1] = figures[draw, 0] - np.average(returns[episodes], weights=weights[episodes])
        alone, lead = np.square(figures[1:] - figures[0]).mean(0)
        return float(figures[0, 0]), float(alone), float(lead)


@jit
def _count(cells: Array, states: Array, actions: Array, counts: Array) -> None:
    for row in range(len(states)):
        for tree in range(cells.shape[1]):
            counts[cells[states[row], tree], actions[row]] += 1


@jit
def _unseen(cells: Array, counts: Array, chances: Array, states: Array, situations: Array) -> float:
    total = 0.0
    for situation in situations:
        for action in range(chances.shape[1]):
            for tree in range(cells.shape[1] if chances[situation, action] else 0):
                total += chances[situation, action] * (counts[cells[states[situation], tree], action] == 0)
    return total / cells.shape[1]


@jit
def _q(table: Array, cells: Array, state: int, action: int) -> float:
    total = 0.0
    for tree in range(cells.shape[1]):
        total += table[cells[state, tree], action]
    return total / cells.shape[1]


@jit
def _v(table: Array, cells: Array, chances: Array, states: Array, situation: int) -> float:
    total = 0.0
    for action in range(chances.shape[1]):
        if chances[situation, action]:
            total += chances[situation, action] * _q(table, cells, states[situation], action)
    return total


@jit
def _backward(
    cells: Array, states: Array, actions: Array, rewards: Array, steps: Array, weights: Array, then: Array,
    chances: Array, situation_states: Array, needed: Array, asked: Array, asked_actions: Array, offsets: Array,
    discount: float, steady: float,
) -> Array:  # fmt: skip
    """Backward induction. Each step's values come from that step's rows, leaning on the rows of all steps."""
    shape, horizon = (cells.max() + 1, chances.shape[1]), len(offsets) - 1
    table, sums = np.zeros(shape), np.zeros((*shape, 4))  # weight and total: of all steps, and of this one
    later, values = np.zeros(len(chances)), np.zeros((2, len(asked)))
    for step in range(horizon - 1, -1, -1):
        sums[:] = 0
        all_weight, all_total = 1e-12, 0.0
        for row in range(len(states)):
            if then[row] == UNSEEN and step < horizon - 1:
                continue
            worth = weights[row] * (rewards[row] + (discount * later[then[row]] if then[row] >= 0 else 0.0))
            all_weight, all_total = all_weight + weights[row], all_total + worth
            for tree in range(cells.shape[1]):
                for part in range(0, 4 if steps[row] == step else 2, 2):
                    sums[cells[states[row], tree], actions[row], part] += weights[row]
                    sums[cells[states[row], tree], actions[row], part + 1] += worth
        lean = steady + 1e-9
        for cell in range(shape[0]):
            weight, total = lean, lean * all_total / all_weight
            for action in range(shape[1]):
                weight, total = weight + sums[cell, action, 0], total + sums[cell, action, 1]
            for action in range(shape[1]):
                pooled = (sums[cell, action, 1] + lean * total / weight) / (sums[cell, action, 0] + lean)
                table[cell, action] = (sums[cell, action, 3] + (1 + steady) * pooled) / (
                    sums[cell, action, 2] + 1 + steady
                )
        for situation in needed:
            later[situation] = _v(table, cells, chances, situation_states, situation)
        for index in range(offsets[step], offsets[step + 1]):
            values[0, index] = _q(table, cells, situation_states[asked[index]], asked_actions[index])
            values[1, index] = _v(table, cells, chances, situation_states, asked[index])
    return values
