"""The one interface behind every simulator: many episodes side by side, in arrays that are written in place."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import JobError
from .compiler import jit
from .randomness import Episodes, Split
from .spaces import Array, Spaces

if TYPE_CHECKING:
    from ..reward_machine import RewardMachine
    from .finite import FiniteModel

# One record a row. A single array keeps the cost of each compiled call low.
STATUS = np.dtype(
    (
        np.record,
        [
            # Written by the simulator in each step. They start the step as 0, 1, False and False.
            ("reward", np.float64),
            ("elapsed", np.float64),
            ("terminated", np.bool_),
            ("truncated", np.bool_),
            # Kept by the base.
            ("live", np.bool_),
            ("illegal", np.bool_),
            ("illegal_actions", np.int32),
            ("steps", np.int64),
            ("total", np.float64),
            ("episode", np.int64),
        ],
    ),
    align=True,
)


class Batch(ABC):
    """`size` rows, each playing one episode. A row is live from its reset to its end; `step` moves live rows only.

    An illegal action is counted and replaced by the first legal one. Controls are clipped to their range.
    """

    model: FiniteModel | None = None  # where the problem is finite and known

    costly: tuple[str, ...] = ()  # fields that are left out while a rule plays, until it reads one
    objectives: Sequence[str] = ()  # what the reward trades off, more being better; see `reward_parts`
    agents = 1  # that take turns; a simulator's `agent` says whose it is
    machine: RewardMachine | None = None  # its state is then the last field, and `events` are what it has just read
    events: Array
    action_names: Sequence[str] = ()  # for people to read

    def __init__(self, spaces: Spaces, size: int) -> None:
        self.spaces = spaces
        self.size = size
        self.split: Split = "train"
        self.observation = spaces.allocate(size)
        self.hidden = np.zeros((size, len(spaces.hidden)), np.float32)
        self.parts = np.zeros((size, len(self.objectives)))
        self.member_rewards = np.zeros((size, spaces.choices * bool(spaces.options)))  # whose mean is a team's reward
        self.status = np.zeros(size, STATUS)
        self.reward, self.elapsed, self.live = (self.status[name] for name in ("reward", "elapsed", "live"))
        self.terminated, self.truncated = self.status["terminated"], self.status["truncated"]
        self._acting, self._limits = spaces.acting, np.array([spaces.low, spaces.high], np.float32)
        self.admitted = spaces.blank_actions(size)  # the last step's actions, as they were carried out

    @abstractmethod
    def start(self, rows: Array, episodes: Episodes) -> None:
        """Begins the episodes in these rows, and writes their first observations."""

    @abstractmethod
    def advance(self, actions: Array) -> None:
        """Applies a legal action to each live row, and writes its observation and status."""

    def measure(self, row: int) -> Mapping[str, float]:
        """The domain's metrics for the episode that has ended in this row."""
        if type(self).measure_rows is Batch.measure_rows:
            return {}
        return {name: float(values[0]) for name, values in self.measure_rows(np.array([row])).items()}

    def measure_rows(self, rows: Array) -> Mapping[str, Array]:
        """The same for several rows, NaN where one has no value. Where episodes are short, write this instead."""
        measured = [self.measure(row) for row in rows.tolist()]
        names = dict.fromkeys(name for values in measured for name in values)
        return {name: np.array([values.get(name, np.nan) for values in measured], float) for name in names}

    def tables(self, row: int) -> Mapping[str, Mapping[str, Any]]:
        """The domain's own records of that episode (a schedule, say), each as columns by name."""
        return {}

    def series(self) -> Mapping[str, Array]:
        """Numbers about the last step, one for each row. The report draws their means against the step's number."""
        return {}

    def reward_parts(self) -> Array:
        """The last step's reward for each objective: by default what the simulator has written to `parts`."""
        return self.parts

    def skip_costly(self, skipping: bool) -> None:
        """On a change to False, the live rows' observations are completed."""

    def simulator(self, row: int) -> Any:
        """What holds this row's true state."""
        return self

    def reset(self, rows: Array, episodes: Episodes) -> None:
        self.split = episodes.split
        self.start(rows, episodes)
        if (row := _open(self.status, rows, episodes.numbers, *self.observation)) >= 0:
            raise self._fault(row)

    def step(self, actions: Array) -> None:
        """`actions` has an entry for every row; those of rows that are not live are ignored."""
        if self._acting == "discrete":
            _admit_choices(self.status, actions, self.observation.mask, self.admitted)
        elif self._acting == "team":
            _admit_teams(self.status, np.ascontiguousarray(actions), self.spaces.options, self.admitted)
        elif self._acting == "slate":
            _admit_slates(self.status, np.ascontiguousarray(actions), self.observation.mask, self.admitted)
        else:
            self.admitted[:] = actions
            if (row := _admit_controls(self.status, self.admitted, self._limits, self.observation.mask)) >= 0:
                raise JobError(f"The policy's action is {actions[row]} {self.where(row)}.")
        self.advance(self.admitted)
        if (row := _settle(self.status, *self.observation)) >= 0:
            raise self._fault(row)

    def where(self, row: int) -> str:
        return f"at step {self.status['steps'][row]} of {self.split} episode {self.status['episode'][row]}"

    def _fault(self, row: int) -> JobError:
        context, candidates, mask = self.observation.take(row)
        values = {"The reward": self.reward[row : row + 1], "The elapsed time": self.elapsed[row : row + 1]}
        for index in np.flatnonzero(~np.isfinite(context))[:1]:
            name = self.spaces.context[index] if index < len(self.spaces.context) else int(index)
            values[f"The observation's field {name!r}"] = context[index : index + 1]
        for index, column in enumerate(self.spaces.columns):
            values[f"The observation's column {column!r}"] = candidates[mask, index]
        for what, numbers in values.items():
            if not np.isfinite(numbers).all():
                return JobError(f"{what} is {numbers[~np.isfinite(numbers)][0]} {self.where(row)}.")
        return JobError(f"The mask is empty {self.where(row)}. Leave one action legal, or ask for no decision.")


@jit
def _is_sound(row: int, live: bool, context: Array, candidates: Array, mask: Array) -> bool:
    """All values are finite, and a live row has a legal action."""
    faults = 0
    for field in range(context.shape[1]):
        faults += not np.isfinite(context[row, field])
    stuck = live and mask.shape[1] > 0
    for choice in range(mask.shape[1]):
        if mask[row, choice]:
            stuck = False
            for column in range(candidates.shape[2]):
                faults += not np.isfinite(candidates[row, choice, column])
    return faults == 0 and not stuck


@jit
def _open(status: Array, rows: Array, numbers: Array, context: Array, candidates: Array, mask: Array) -> int:
    """Zeroes the rows' counters, but keeps their last step's outcome. Returns a faulty row, or -1."""
    for index, row in enumerate(rows):
        record = status[row]
        record.live, record.episode = True, numbers[index]
        record.steps = record.illegal_actions = record.total = 0
        if not _is_sound(row, True, context, candidates, mask):
            return row
    return -1


@jit
def _begin_step(record: Any) -> None:
    record.reward, record.elapsed = 0.0, 1.0
    record.terminated = record.truncated = record.illegal = False
    record.steps += record.live


@jit
def _admit_choices(status: Array, actions: Array, mask: Array, admitted: Array) -> None:
    for row in range(len(status)):
        record, action = status[row], actions[row]
        _begin_step(record)
        if record.live and not (0 <= action < mask.shape[1] and mask[row, action]):
            record.illegal = True
            action = 0
            while not mask[row, action]:
                action += 1
        admitted[row] = action


@jit
def _admit_teams(status: Array, actions: Array, options: int, admitted: Array) -> None:
    for row in range(len(status)):
        _begin_step(status[row])
        for member in range(admitted.shape[1]):
            legal = 0 <= actions[row, member] < options
            status[row].illegal |= status[row].live and not legal
            admitted[row, member] = actions[row, member] * legal


@jit
def _admit_slates(status: Array, actions: Array, mask: Array, admitted: Array) -> None:
    for row in range(len(status)):
        record = status[row]
        _begin_step(record)
        for place in range(admitted.shape[1] if record.live else 0):
            for fallback in range(-1, mask.shape[1]):
                action = actions[row, place] if fallback < 0 else fallback
                free = 0 <= action < mask.shape[1] and mask[row, action]
                for earlier in range(place):
                    free = free and admitted[row, earlier] != action
                if free:
                    break
                record.illegal = True
            admitted[row, place] = action


@jit
def _admit_controls(status: Array, controls: Array, limits: Array, mask: Array) -> int:
    """With a mask, they are weights, which share one range."""
    for row in range(len(status)):
        _begin_step(status[row])
        total = 0.0
        for index in range(controls.shape[1]):
            if status[row].live and np.isnan(controls[row, index]):
                return row
            own = 0 if mask.shape[1] else index
            control = min(max(controls[row, index], limits[0, own]), limits[1, own])
            if status[row].live and not np.isfinite(control):
                return row
            controls[row, index] = control if not mask.shape[1] or mask[row, index] else 0
            total += abs(controls[row, index])
        for index in range(mask.shape[1] if total > 1 + 1e-6 else 0):
            controls[row, index] /= total
    return -1


@jit
def _settle(status: Array, context: Array, candidates: Array, mask: Array) -> int:
    for row in range(len(status)):
        record = status[row]
        if record.live:
            record.total += record.reward
            record.illegal_actions += record.illegal
            record.live = not (record.terminated or record.truncated)
            finite = np.isfinite(record.reward) and np.isfinite(record.elapsed)
            if not (finite and _is_sound(row, record.live, context, candidates, mask)):
                return row
    return -1
