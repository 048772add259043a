"""Minimax-Q (Littman, 1994), for two players whose rewards add up to 0."""

import numpy as np

from rlapps import Array, JobError, Scenario, Spaces, TeamPolicy, Training, jit

from ..dynamic_programming.learners import TablePolicy
from ..experience import Stream
from ..tabular.tables import TableLearner, TableSettings, numbered


class MinimaxQ(TableLearner):
    """Q-learning over both players' actions, where a state is worth the value of its matrix game."""

    Settings = TableSettings.with_defaults(epsilon=1.0, envs=256, step_size=0.1)
    actions, observations, masks, quick_steps = ("team",), ("candidates",), False, 5_000_000

    def misfit(self, scenario: Scenario) -> str:
        fits = scenario.spaces.choices == 2 and scenario.spaces.member_levels
        return super().misfit(scenario) or "it needs two players with finite observations" * (not fits)

    def policy(self, spaces: Spaces) -> TeamPolicy:
        return TeamPolicy([TablePolicy(spaces.member) for _ in range(2)], spaces)

    def train(self, training: Training) -> None:
        settings, spaces, policy = self.settings, training.spaces, self.policy(training.spaces)
        count, options, discount = np.prod(spaces.member_levels), spaces.options, np.exp(-settings.rate(training))
        games, visits = np.full((count, options, options), float(settings.initial)), np.zeros((count, options, options))
        values, chances = np.zeros(count), np.full((2, count, options), 1 / options)
        stream, seen_by_second = Stream(training, settings.envs), np.arange(count)
        batch = stream.batch
        training.begin(policy)
        while training.running:
            rng, visited = training.rng(), np.zeros(count, np.bool_)
            for _ in (rounds := self.rounds(training)):
                states, theirs = numbered(batch.observation.candidates, spaces.member_levels).T
                mixed = (1 - settings.epsilon) * chances[:, states] + settings.epsilon / options
                actions = (mixed.cumsum(2) < rng.random((2, settings.envs, 1))).sum(2).clip(max=options - 1)
                ended, entry = stream.step(actions.T), (states, *actions)
                if np.abs(batch.member_rewards.sum(1)).max() > 1e-9:
                    raise JobError("minimax-q needs a game whose two rewards add up to 0.")
                later = values[numbered(batch.observation.candidates[:, 0], spaces.member_levels)] * ~batch.terminated
                visits[entry] += 1
                rate = np.maximum(1 / visits[entry], self.step_size(training))
                games[entry] += rate * (batch.member_rewards[:, 0] + discount * later - games[entry])
                visited[states], seen_by_second[states] = True, theirs
                if len(ended):
                    stream.restart(ended)
            solve_games(games, visited.nonzero()[0], values, chances)
            known, second = visits.any((1, 2)), np.full((count, options), 1 / options)
            second[seen_by_second[known]] = chances[1, known]
            for member, table in zip(policy.policies, (chances[0].copy(), second), strict=True):
                member.load({"values": values.copy(), "chances": table})
            training.advance(len(rounds) * settings.envs)


@jit
def solve_games(games: Array, states: Array, values: Array, chances: Array) -> None:
    """Each game's value, and both players' optimal chances, by the simplex method with Bland's rule."""
    size = games.shape[1]
    tableau, basis = np.zeros((size + 1, 2 * size + 1)), np.zeros(size, np.int64)
    for state in states:
        lowest, scale = games[state].min(), games[state].max() - games[state].min() + 1e-12
        tableau[:] = 0
        for row in range(size):  # the second player maximises the sum of y, where (payoffs from 1 to 2) y <= 1
            for column in range(size):
                tableau[row, column] = 1 + (games[state, row, column] - lowest) / scale
            tableau[row, size + row], tableau[row, -1], tableau[size, row], basis[row] = 1, 1, -1, size + row
        for _ in range(1000):
            entering, leaving, least = 0, -1, np.inf
            while entering < 2 * size and tableau[size, entering] > -1e-12:
                entering += 1
            for row in range(size if entering < 2 * size else 0):
                if tableau[row, entering] > 1e-9 and tableau[row, -1] / tableau[row, entering] < least:
                    leaving, least = row, tableau[row, -1] / tableau[row, entering]
            if leaving < 0:
                break
            for row in range(size + 1):
                factor = tableau[row, entering] / tableau[leaving, entering] * (row != leaving)
                for column in range(2 * size + 1):
                    tableau[row, column] -= factor * tableau[leaving, column]
            pivot, basis[leaving] = tableau[leaving, entering], entering
            for column in range(2 * size + 1):
                tableau[leaving, column] /= pivot
        values[state] = lowest + scale * (1 / tableau[size, -1] - 1)
        for row in range(size):
            chances[0, state, row], chances[1, state, row] = max(tableau[size, size + row], 0) / tableau[size, -1], 0
        for row in range(size):
            if basis[row] < size:
                chances[1, state, basis[row]] = max(tableau[row, -1], 0) / tableau[size, -1]
