"""A team whose members each act on their own observation: all with one policy, or each with its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..simulators.randomness import episode_keys
from ..simulators.spaces import MOST_MEMBERS, Array, Observation, Spaces
from .policy import TrainedPolicy


class TeamPolicy(TrainedPolicy):
    def __init__(self, policies: Sequence[Any], spaces: Spaces) -> None:
        self.policies, self._options = policies, spaces.options
        self.remembers = any(policy.remembers for policy in policies)

    def _views(self, observation: Observation) -> list[tuple[Any, Observation]]:
        shape = (len(observation.mask), self._options)
        rest = np.zeros((*shape, 0), np.float32), np.ones(shape, np.bool_)
        return [
            (self.policies[member % len(self.policies)], Observation(observation.candidates[:, member].copy(), *rest))
            for member in range(observation.mask.shape[1])
        ]

    def begin(self, keys: Array) -> None:
        self._episodes = len(keys)
        for policy in self.policies:
            policy.begin(episode_keys(np.tile(keys, MOST_MEMBERS), np.arange(MOST_MEMBERS).repeat(len(keys))))

    def act(self, observation: Observation, rows: Array) -> Array:
        views = enumerate(self._views(observation))
        actions = [policy.act(seen, rows + member * self._episodes) for member, (policy, seen) in views]
        self.stochastic = any(policy.stochastic for policy in self.policies)
        return np.column_stack(actions)

    def probabilities(self, observation: Observation, step: int) -> Array | None:
        """(batch, members, options)"""
        chances = [policy.probabilities(seen, step) for policy, seen in self._views(observation)]
        return None if any(own is None for own in chances) else np.stack(chances, axis=1)

    def arrays(self) -> dict[str, Array]:
        return {f"{n}/{name}": part for n, policy in enumerate(self.policies) for name, part in policy.arrays().items()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        for number, policy in enumerate(self.policies):
            policy.load({key.partition("/")[2]: part for key, part in arrays.items() if key.startswith(f"{number}/")})
