"""A finite problem's model, and the kernel that simulates any such model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from .compiler import jit
from .kernel import Kernel
from .randomness import Episodes, uniform
from .spaces import Array, Observation, Spaces

END = -1
START, MOVE = range(2)  # outside sources


@dataclass(frozen=True, eq=False)
class FiniteModel:
    """The outcomes of action `a` in state `s` lie between `offsets[s * actions + a]` and the next offset.

    A state's number is its observed fields, as the digits of one number. An action with no outcome is illegal.
    """

    actions: int
    offsets: Array
    next_state: Array  # for each outcome; `END` where the episode terminates
    probability: Array
    reward: Array
    start: Array  # each state's chance of being the first
    horizon: int  # an episode is cut short after this many steps

    END = END

    @classmethod
    def from_table(
        cls, table: Mapping[int, Mapping[int, Iterable[Any]]], start: Sequence[float], horizon: int
    ) -> FiniteModel:
        """From `table[state][action] = [(probability, next state, reward, terminated), ...]`, as in Gymnasium."""
        actions = 1 + max(action for choices in table.values() for action in choices)
        lists = [list(table.get(state, {}).get(action, ())) for state in range(len(start)) for action in range(actions)]
        probability, target, reward, ends = np.array([outcome for each in lists for outcome in each], float).T.copy()
        offsets, target = np.cumsum([0, *map(len, lists)]), np.where(ends, END, target).astype(np.int32)
        return cls(actions, offsets, target, probability, reward, np.array(start, float), horizon)

    def __post_init__(self) -> None:
        firsts = self.offsets[:-1][self.legal.ravel()]
        sums = np.append(np.add.reduceat(self.probability, firsts), self.start.sum())
        if np.abs(sums - 1).max() > 1e-6 or self.probability.min() < 0:
            raise InputError("The model's probabilities must add up to 1 for the start, and for each legal action.")
        if not END <= self.next_state.min() <= self.next_state.max() < self.states:
            raise InputError(f"The model's next states must lie from 0 to {self.states - 1}.")

    @property
    def states(self) -> int:
        return len(self.start)

    @cached_property
    def legal(self) -> Array:
        return (np.diff(self.offsets) > 0).reshape(self.states, self.actions)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """For compiled code."""
        return self.offsets, self.next_state, self.probability, self.reward

    @cached_property
    def first_states(self) -> tuple[Array, Array]:
        """Those that can be first, and their cumulative chances."""
        (states,) = self.start.nonzero()
        return states, self.start[states].cumsum()

    def observe(self, spaces: Spaces, states: Array) -> Observation:
        seen = spaces.allocate(len(states))
        seen.context[:], seen.mask[:] = np.transpose(np.unravel_index(states, spaces.levels)), self.legal[states]
        return seen


class FiniteKernel(Kernel):
    """Simulates a model. With one, dynamic programming can run, and every policy is also scored exactly."""

    model: FiniteModel

    def __init__(self, spaces: Spaces, size: int, model: FiniteModel) -> None:
        if (math.prod(spaces.levels), spaces.choices) != (model.states, model.actions):
            raise InputError(
                f"The spaces' levels and choices do not fit {model.states} states and {model.actions} actions."
            )
        super().__init__(spaces, size)
        self.model, self.states = model, np.zeros(size, np.int64)
        self.state = [self.states]
        self._shown = (
            self.states,
            np.array(spaces.levels),
            model.legal,
            self.observation.context,
            self.observation.mask,
        )

    def start(self, rows: Array, episodes: Episodes) -> None:
        _start(rows, self.keys, *self.model.first_states, *self._shown)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.keys, self.model.horizon, *self.model.arrays, *self._shown)


@jit
def _show(row: int, states: Array, levels: Array, legal: Array, context: Array, mask: Array) -> None:
    rest = states[row]
    for field in range(len(levels) - 1, -1, -1):
        rest, context[row, field] = rest // levels[field], rest % levels[field]
    for action in range(mask.shape[1]):
        mask[row, action] = legal[states[row], action]


@jit
def _start(
    rows: Array, keys: Array, firsts: Array, cumulative: Array,
    states: Array, levels: Array, legal: Array, context: Array, mask: Array,
) -> None:  # fmt: skip
    for row in rows:
        states[row] = firsts[np.searchsorted(cumulative[:-1], uniform(keys[row], START, 0), side="right")]
        _show(row, states, levels, legal, context, mask)


@jit
def _advance(
    actions: Array, status: Array, keys: Array, horizon: int, offsets: Array, next_state: Array, probability: Array,
    reward: Array, states: Array, levels: Array, legal: Array, context: Array, mask: Array,
) -> None:  # fmt: skip
    for row in range(len(status)):
        record = status[row]
        if not record.live:
            continue
        pair, draw = states[row] * legal.shape[1] + actions[row], uniform(keys[row], MOVE, record.steps)
        outcome = offsets[pair]
        while outcome < offsets[pair + 1] - 1 and draw >= probability[outcome]:
            draw -= probability[outcome]
            outcome += 1
        record.reward, record.terminated = reward[outcome], next_state[outcome] == END
        if not record.terminated:
            states[row], record.truncated = next_state[outcome], record.steps >= horizon
            _show(row, states, levels, legal, context, mask)
