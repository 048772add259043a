"""Runs a saved policy on a scenario that has gained fields or columns since, by showing it only those it knows."""

from ..simulators.spaces import Array, Observation, Spaces
from .policy import Policy


class Narrowed(Policy):
    def __init__(self, policy: Policy, known: Spaces, offered: Spaces) -> None:
        self.policy, self.remembers = policy, policy.remembers
        self._fields = [offered.context.index(name) for name in known.context]
        self._columns = [offered.columns.index(name) for name in known.columns]

    @staticmethod
    def suits(known: Spaces, offered: Spaces) -> bool:
        named = set(known.context) <= set(offered.context) and set(known.columns) <= set(offered.columns)
        return named and type(known) is type(offered) is Spaces and bool(known.columns)

    def begin(self, keys: Array) -> None:
        self.policy.sampling = self.sampling
        self.policy.begin(keys)

    def act(self, observation: Observation, rows: Array) -> Array:
        context, candidates, mask = observation
        actions = self.policy.act(
            Observation(context.take(self._fields, 1), candidates.take(self._columns, 2), mask), rows
        )
        self.stochastic = self.policy.stochastic
        return actions
