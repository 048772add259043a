"""Feudal reinforcement learning (Dayan and Hinton, 1993), with one manager and its workers."""

import numpy as np

from rlapps import Training, setting

from ..experience import Stream
from ..tabular.tables import TableLearner, TableSettings, explore, greedy_table, numbered


class Feudal(TableLearner):
    """A manager sees only blocks of states and orders a way out, or a search; workers are paid for obeying it."""

    class Settings(TableSettings):
        block: int = setting(6, "How many values of each field the manager cannot tell apart", ge=1)
        patience: int = setting(40, "An order is given up after this", "steps", ge=1)

    def train(self, training: Training) -> None:
        settings, spaces, policy = self.settings, training.spaces, self.policy(training.spaces)
        discount, digits = np.exp(-settings.rate(training)), np.indices(spaces.levels).reshape(len(spaces.levels), -1).T
        blocks = digits // settings.block
        regions = numbered(blocks, blocks.max(0) + 1)
        # The first order is to search within the block. The others move one field to the next block, down or up.
        ways = np.vstack([np.zeros(blocks.shape[1]), -np.eye(blocks.shape[1]), np.eye(blocks.shape[1])])
        manager = np.full((regions.max() + 1, len(ways)), float(settings.initial))
        workers = np.ones((len(digits), len(ways), spaces.choices))  # hopeful, so that they try every way out
        stream, rows = Stream(training, settings.envs), np.arange(settings.envs)
        batch, (orders, ages), earned = stream.batch, np.zeros((2, settings.envs), np.int64), np.zeros(settings.envs)
        training.begin(policy)
        while training.running:
            rng = training.rng()
            for _ in (rounds := self.rounds(training)):
                states, rate = (
                    numbered(batch.observation.context, spaces.levels),
                    self.step_size(training),
                )
                orders = np.where(ages, orders, explore(manager[regions[states]], settings.epsilon, rng))
                actions = explore(workers[states, orders], settings.epsilon, rng, batch.observation.mask)
                ended = stream.step(actions)
                reached = numbered(batch.observation.context, spaces.levels)
                left = regions[reached] != regions[states]
                # Every order's worker learns from the step. Only the searcher is paid the task's reward.
                pay = left[:, None] * (blocks[reached, None] - blocks[states, None] == ways).all(2) * 1.0
                pay[:, 0] = batch.reward
                later = np.where(batch.observation.mask[:, None], workers[reached], -np.inf).max(2)
                targets = pay + min(discount, 0.95) * np.where((left | batch.terminated)[:, None], 0, later)
                workers[states, :, actions] += rate * (targets - workers[states, :, actions])
                earned, ages = earned + discount**ages * batch.reward, ages + 1
                done = rows[left | ~batch.live | (ages >= settings.patience)]
                future = discount ** ages[done] * manager[regions[reached[done]]].max(1) * ~batch.terminated[done]
                entry = regions[states[done]], orders[done]
                manager[entry] += rate * (earned[done] + future - manager[entry])
                earned[done] = ages[done] = 0
                if len(ended):
                    stream.restart(ended)
            policy.load(greedy_table(workers[np.arange(len(digits)), manager.argmax(1)[regions]]))
            training.advance(len(rounds) * settings.envs)
