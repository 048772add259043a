"""Pareto UCB1 (Drugan and Nowe, 2013)."""

import numpy as np

from rlapps import Array, LearnerSettings, Observation, Scenario, setting

from ..bandits.bandit import Bandit, BanditPolicy


class ParetoUCB(Bandit):
    """Pulls any arm whose upper confidence bounds no other arm's dominate."""

    class Settings(LearnerSettings):
        c: float = setting(0.7, "The weight of the bonus sqrt(log(t) / pulls)", ge=0)

    trades_off, search = "point", {"c": (0.05, 2.0)}

    def misfit(self, scenario: Scenario) -> str:
        return super().misfit(scenario) or "it needs a reward with objectives" * (not scenario.sample_batch.objectives)

    class Policy(BanditPolicy):
        by_objective = True

        def prepare(self, size: int, arms: int) -> None:
            self.pulls, self.totals = np.zeros((size, arms)), np.zeros((size, arms, 0))

        def scores(self, observation: Observation, rows: Array) -> Array:
            pulls = self.pulls[rows, :, None]
            bonus = self.settings.c * np.sqrt(np.log(1 + pulls.sum(1, keepdims=True)) / pulls.clip(min=1))
            bounds = np.where(observation.mask[..., None], self.totals[rows] / pulls.clip(min=1) + bonus, -np.inf)
            own, other = bounds[:, :, None], bounds[:, None]
            return np.where(pulls[..., 0] > 0, ~np.any((own <= other).all(3) & (own < other).any(3), axis=2), 2)

        def observe(self, rows: Array, actions: Array, rewards: Array) -> None:
            rewards = rewards.reshape(len(rows), -1)
            if not self.totals.shape[2]:
                self.totals = np.zeros((*self.pulls.shape, rewards.shape[1]))
            super().observe(rows, actions, rewards)
