"""A replay memory that also does the sums for n-step returns and for prioritised sampling."""

from typing import NamedTuple

import numpy as np

from rlapps import Array, jit

from ..experience import Variables
from ..networks.encoder import NO_ROWS, Inputs

MOST_BYTES = 2**28
PRIORITY_POWER = 0.6


class Transitions(NamedTuple):
    places: Array
    before: Inputs
    actions: Array
    rewards: Array  # discounted, over up to n steps
    discounts: Array  # of the value after them; 0 after a termination
    after: Inputs
    useless: Array  # the first action was refused, or did nothing
    weights: Array  # which undo the bias of prioritised sampling


class Replay(Variables):
    """A ring, filled by a batch of `envs` rows at a time: so a row's next step lies `envs` places on."""

    def __init__(self, example: Inputs, actions: Array, capacity: int) -> None:
        self.envs, choices = example.mask.shape
        self.row_width = example.rows.shape[1]
        each = 8 * (example.state.shape[1] + choices * self.row_width) + 2 * choices + 40
        size = self.envs * max(min(capacity, MOST_BYTES // each) // self.envs, 2)
        shapes = [(example.state.shape[1],), (choices, self.row_width), (choices,)]
        self.before, self.after = (
            [np.zeros((size, *shape), part.dtype) for shape, part in zip(shapes, example, strict=True)]
            for _ in range(2)
        )
        self.actions = np.zeros((size, *actions.shape[1:]), actions.dtype)
        self.outcomes = np.zeros((size, 4), np.float32)  # reward, discount, whether the episode ended, useless
        self.priorities, self.added, self.highest = np.zeros(size), np.zeros(1, np.int64), np.ones(1)
        super().__init__(
            *self.before, *self.after, self.actions, self.outcomes, self.priorities, self.added, self.highest
        )

    def __len__(self) -> int:
        return min(int(self.added[0]), len(self.actions))

    def add(self, before: Inputs, actions: Array, outcomes: tuple[Array, ...], after: Inputs) -> None:
        first = self.added[0] % len(self.actions)
        places = slice(first, first + self.envs)
        for (state, rows, mask), inputs in ((self.before, before), (self.after, after)):
            state[places], mask[places] = inputs.state, inputs.mask
            if self.row_width:
                rows[places][inputs.mask] = inputs.rows
        self.actions[places], self.outcomes[places].T[:], self.priorities[places] = actions, outcomes, self.highest
        self.added += self.envs

    def sample(self, count: int, steps: int, rng: np.random.Generator, correction: float | None = None) -> Transitions:
        """Uniformly; or by priority, with `correction` from 0 to 1 saying how far the weights undo that."""
        if correction is None:
            places, weights = rng.integers(len(self), size=count), np.ones(count, np.float32)
        else:
            cumulative = self.priorities[: len(self)].cumsum()
            places = np.searchsorted(cumulative[:-1], rng.random(count) * cumulative[-1], side="right")
            weights = (self.priorities[places] ** -correction).astype(np.float32)
            weights /= weights.mean()
        newest = (self.added[0] - self.envs) % len(self.actions)
        rewards, discounts, lasts = _look_ahead(self.outcomes, places, steps, self.envs, newest)
        before, after = self._inputs(self.before, places), self._inputs(self.after, lasts)
        return Transitions(
            places, before, self.actions[places], rewards, discounts, after, self.outcomes[places, 3], weights
        )

    def prioritise(self, places: Array, errors: Array) -> None:
        self.priorities[places] = (errors + 1e-6) ** PRIORITY_POWER
        self.highest[0] = max(self.highest[0], self.priorities[places].max())

    def _inputs(self, store: list[Array], places: Array) -> Inputs:
        state, rows, mask = store[0][places], NO_ROWS, store[2][places]
        if self.row_width:  # `take` needs half the time of indexing by two arrays
            owners, choices = mask.nonzero()
            rows = store[1].reshape(-1, self.row_width).take(places[owners] * mask.shape[1] + choices, axis=0)
        return Inputs(state, rows, mask)


@jit
def _look_ahead(outcomes: Array, places: Array, steps: int, envs: int, newest: int) -> tuple[Array, Array, Array]:
    rewards, discounts, lasts = np.zeros(len(places), np.float32), np.ones(len(places), np.float32), places.copy()
    for index, place in enumerate(places):
        for _ in range(steps):
            rewards[index] += discounts[index] * outcomes[place, 0]
            discounts[index] *= outcomes[place, 1]
            lasts[index] = place
            if outcomes[place, 2] or newest <= place < newest + envs:
                break
            place = (place + envs) % len(outcomes)
    return rewards, discounts, lasts
