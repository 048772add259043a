"""What the small tabular methods share: settings, states as numbers, exploration, and a greedy table as the policy."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from rlapps import Array, Learner, Scenario, Spaces, Training, setting

from ..dynamic_programming.learners import DiscountSettings, TablePolicy

MOST_ENTRIES = 10_000_000


class TableSettings(DiscountSettings):
    step_size: float = setting(0.5, "How far a value moves to its target at the start; it falls to 0", gt=0, le=1)
    constant: bool = setting(False, "Keep the step size constant")
    epsilon: float = setting(0.1, "The chance of a random action in training", ge=0, le=1)
    initial: float = setting(0, "Every first value")
    envs: int = setting(16, "Episodes played side by side", ge=1, le=4096)


class TableLearner(Learner):
    Settings = TableSettings
    actions: ClassVar[tuple[str, ...]] = ("discrete",)
    observations: ClassVar[tuple[str, ...]] = ("finite",)
    masks, quick_steps = True, 1_000_000

    def misfit(self, scenario: Scenario) -> str:
        spaces = scenario.spaces.member if scenario.spaces.options else scenario.spaces
        too_large = math.prod(spaces.levels) * spaces.choices > MOST_ENTRIES
        return super().misfit(scenario) or f"its table would pass the limit of {MOST_ENTRIES:,} entries" * too_large

    def policy(self, spaces: Spaces) -> Any:
        return TablePolicy(spaces)

    def step_size(self, training: Training) -> float:
        return self.settings.step_size * (1 if self.settings.constant else training.remaining)

    def rounds(self, training: Training) -> range:
        """The steps of each row between two reports."""
        return range(max(min(training.steps // 100, 5000) // self.settings.envs, 1))


def numbered(fields: Array, levels: Sequence[int]) -> Array:
    """The fields are the last axis."""
    return np.ravel_multi_index(tuple(np.moveaxis(fields, -1, 0).astype(np.int64)), tuple(levels))


def explore(values: Array, epsilon: float, rng: np.random.Generator, mask: Array | bool = True) -> Array:
    """Epsilon-greedy along the last axis, with ties broken at random."""
    values = np.where(mask, values, -np.inf)
    eligible = (values == values.max(-1, keepdims=True)) | ((rng.random((*values.shape[:-1], 1)) < epsilon) & mask)
    return (eligible + rng.random(values.shape)).argmax(-1)


def greedy_table(values: Array) -> dict[str, Array]:
    """For a `TablePolicy`, from (states, actions)."""
    return {"values": values.max(1), "actions": values.argmax(1)[None]}
