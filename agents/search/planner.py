"""What the planners share: copies of the real episodes, each with a future of its own, and a prior policy."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from rlapps import (
    Array,
    Batch,
    Episodes,
    Kernel,
    Learner,
    LearnerSettings,
    Policy,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    setting,
)

COPIES = 1024  # at a time
Steer = Callable[[int, Array, Array], Array]  # (depth, live copies, the prior's actions there) -> actions


class PlannerSettings(LearnerSettings):
    prior: str = setting("", "The rule or saved policy to build on; by default the scenario's best rule, or random")
    depth: int = setting(50, "How far each copy is played", "steps", ge=1, le=1_000_000)


class Planning(TrainedPolicy):
    remembers = True
    prior: Policy  # set by the core, which finds it by name

    def __init__(self, spaces: Spaces, settings: Any) -> None:
        self.spaces, self.settings = spaces, settings

    def attach(self, scenario: Scenario, batch: Batch, episodes: Episodes) -> None:
        copies = scenario.batch(COPIES, episodes)
        assert isinstance(batch, Kernel) and isinstance(copies, Kernel)
        self.prior.attach(scenario, copies, episodes)
        self.real, self.copies, self.discount_rate = batch, copies, scenario.discount_rate or 0.0

    def future_keys(self, rows: Array, count: int) -> Array:
        """From the policy's own stream, so no copy ever draws the real future."""
        return (self.noise(rows, count) * 2**53).astype(np.uint64)

    def simulate(self, origins: Array, keys: Array, depth: int, steer: Steer) -> Array:
        """Plays a copy of each of the real rows `origins`. Returns their discounted returns."""
        returns, copies = np.zeros(len(origins)), self.copies
        actions = self.spaces.blank_actions(COPIES)
        for first in range(0, len(origins), COPIES):
            chunk = slice(first, first + COPIES)
            copies.copy_from(self.real, origins[chunk], keys[chunk])
            self.prior.begin(keys[chunk])
            live, weights = np.arange(len(keys[chunk])), np.ones(COPIES)
            for step in range(depth):
                self.live = live
                actions[live] = steer(step, first + live, self.prior.act(copies.observation.take(live), live))
                copies.step(actions)
                returns[first + live] += weights[live] * copies.reward[live]
                if self.discount_rate:
                    weights[live] *= np.exp(-self.discount_rate * copies.elapsed[live])
                (live,) = copies.live.nonzero()
                if not len(live):
                    break
        return returns

    @property
    def masks(self) -> Array:
        """Those of the copies that are being steered."""
        return self.copies.observation.mask[self.live]

    def arrays(self) -> dict[str, Array]:
        return {}

    def load(self, arrays: Mapping[str, Array]) -> None:
        """There is nothing to load."""


class Planner(Learner):
    needs, masks, elapsed_time = "copy", True, True
    Policy: ClassVar[Any]

    def policy(self, spaces: Spaces) -> Planning:
        return self.Policy(spaces, self.settings)

    def train(self, training: Training) -> None:
        raise TypeError("A planner does all its work while it is tested.")
