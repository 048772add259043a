"""Reinforcement learning from preferences between pairs of episodes (Christiano et al., 2017)."""

from collections import deque

import numpy as np
import torch

from rlapps import Array, Composite, CompositeSettings, Lesson, Log, Policy, Training, setting

from .learned_reward import Rescored, StepScorer

PAIRS_AT_A_TIME, DECAY = 32, 1e-3


class RLHF(Composite):
    """Fits a reward to which of two episodes is preferred (Bradley and Terry's model), and trains a learner on it."""

    class Settings(CompositeSettings.with_defaults(keep="last")):  # type: ignore[misc]
        preferences: str = setting("", "The CSV file from `rlapps pairs`; with none, a scripted judge answers")
        pairs: int = setting(500, "That the scripted judge is asked about", ge=1, le=100_000)
        rounds: int = setting(5, "In which it is asked, each about the policy as it is by then", ge=1, le=100)
        updates: int = setting(300, "Gradient steps in each fit of the reward", ge=1)

    @property
    def remark(self) -> str:  # type: ignore[override]
        return "learns from a scripted judge, which prefers the higher true return, and from no person" * (
            not self.settings.preferences
        )

    def train(self, training: Training) -> None:
        settings, rng, asked = self.settings, training.rng(), 1
        log, first_wins = training.preferences() if training.log_file else self._ask(training, None)
        scorer = StepScorer(log, True, rng)
        self._fit(scorer, log, first_wins, rng)

        def ask_again(steps: int) -> None:
            nonlocal log, first_wins, asked
            # The questions come early, so that most of the training follows the best fit.
            if (
                not training.log_file
                and asked < settings.rounds
                and 1 - training.remaining > 0.6 * asked / settings.rounds
            ):
                more, answers = self._ask(training, lesson.policy)
                log, first_wins, asked = Log.join([log, more]), np.append(first_wins, answers), asked + 1
                self._fit(scorer, log, first_wins, rng)
            training.advance(steps)

        lesson = Lesson(
            training, lambda size: Rescored(training.batch(size), scorer, torch.clone, deque(maxlen=0)), None, ask_again
        )
        self.teach(lesson)

    def _ask(self, training: Training, policy: Policy | None) -> tuple[Log, Array]:
        log = training.play_episodes(policy, 2 * max(self.settings.pairs // self.settings.rounds, 1), explore=0.15)
        returns = np.add.reduceat(log.rewards, log.firsts)
        return log, (1 + np.sign(returns[::2] - returns[1::2])) / 2

    def _fit(self, scorer: StepScorer, log: Log, first_wins: Array, rng: np.random.Generator) -> None:
        features, optimiser = scorer.of_log(log), scorer.optimiser
        for update in range(self.settings.updates):
            pairs = rng.integers(len(first_wins), size=PAIRS_AT_A_TIME)
            episodes = np.concatenate([2 * pairs, 2 * pairs + 1])
            rows = np.concatenate([np.arange(log.firsts[one], log.lasts[one] + 1) for one in episodes])
            owners = torch.from_numpy(np.arange(len(episodes)).repeat(log.lengths[episodes]))
            first, second = torch.zeros(len(episodes)).index_add(0, owners, scorer(features[rows])).chunk(2)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                first - second, torch.tensor(first_wins[pairs]).float()
            )
            optimiser.descend(
                optimiser.gradient(loss) + DECAY * optimiser.weights, 3e-3 * (1 - update / self.settings.updates)
            )
