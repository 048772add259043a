"""Policies that are handed a whole episode: a domain's solvers and bounds, and the best of several samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..domain import Solver
from ..evaluation import BATCH, finish, solution_in
from ..scenario import Scenario
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes, episode_keys
from .policy import EpisodePolicy, Policy, Solution


class BestOf(EpisodePolicy):
    """Plays the episode `count` times, first as the policy would and then with sampled actions, and keeps the best."""

    def __init__(self, policy: Policy, count: int) -> None:
        self.policy, self.count = policy, count

    def solve(self, scenario: Scenario, episode: Episodes) -> Solution:
        return solution_in(*self.best_row(scenario, episode))

    def best_row(self, scenario: Scenario, episode: Episodes) -> tuple[Batch, int]:
        metric, best, played = scenario.primary, None, 0
        while played < self.count:
            size = min(self.count - played, BATCH) if played else 1
            copies = episode.take(np.zeros(size, np.int64))
            batch = scenario.batch(size, copies)
            self.policy.sampling = played > 0
            self.policy.attach(scenario, batch, copies)
            keys = episode_keys(copies.keys, played + np.arange(size)) if played else copies.keys
            finish(batch, self.policy, copies, policy_keys=keys)
            for row in range(size):
                score = metric.sign * {"return": batch.status["total"][row], **batch.measure(row)}[metric.name]
                if best is None or score > best[0]:
                    best = score, batch, row
            played += size
        assert best is not None
        return best[1:]


class Problem:
    """What a solver is given: the scenario's `settings`, and one `episode`."""

    def __init__(self, scenario: Scenario, episode: Episodes, prior: BestOf | None) -> None:
        self.settings: Any = scenario.settings
        self.episode, self._scenario, self._prior = episode, scenario, prior

    def simulator(self) -> Any:
        """A batch of one, at the start of the episode."""
        batch = self._scenario.batch(1, self.episode)
        batch.reset(np.zeros(1, np.int64), self.episode)
        return batch

    def play_prior(self) -> tuple[Any, int]:
        """The batch, and the row in it, where the policy in the solver's setting `prior` has played the episode."""
        assert self._prior, "A solver that plays a prior needs a parameter named prior."
        return self._prior.best_row(self._scenario, self.episode)


class SolverPolicy(EpisodePolicy):
    def __init__(self, solver: Solver, settings: Mapping[str, Any], prior: Policy | BestOf | None) -> None:
        self.solver, self.settings = solver, settings
        self.prior = BestOf(prior, 1) if isinstance(prior, Policy) else prior

    def solve(self, scenario: Scenario, episode: Episodes) -> Solution:
        return self.solver.solve(Problem(scenario, episode, self.prior), **self.settings)
