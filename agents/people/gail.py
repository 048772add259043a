"""Generative adversarial imitation learning (Ho and Ermon, 2016)."""

from collections import deque

import numpy as np
from torch.nn.functional import softplus

from rlapps import Array, Composite, CompositeSettings, Lesson, LogSettings, Training, setting

from .learned_reward import Rescored, StepScorer


class GAIL(Composite):
    """Pays a learner for steps that a discriminator takes for the demonstrator's. It never sees the true reward."""

    class Settings(CompositeSettings.with_defaults(keep="last"), LogSettings.with_defaults(explore=0.0)):  # type: ignore[misc]
        demonstrations: int = setting(30_000, "The demonstrator's steps", "steps", ge=1)
        updates: int = setting(8, "Gradient steps of the discriminator after each of the learner's updates", ge=1)
        learning_rate: float = setting(1e-3, "The discriminator's step size", gt=0)

    def train(self, training: Training) -> None:
        settings, rng = self.settings, training.rng()
        log = training.demonstrations(settings.demonstrations, settings.explore)
        scorer, recent = StepScorer(log, False, rng), deque[Array](maxlen=256)
        shown = scorer.of_log(log)

        def discriminate(steps: int) -> None:
            own = np.concatenate(recent) if recent else shown
            recent.clear()
            for _ in range(settings.updates):
                theirs, ours = (scorer(rows[rng.integers(len(rows), size=256)]) for rows in (shown, own))
                loss = softplus(-theirs).mean() + softplus(ours).mean()
                scorer.optimiser.descend(scorer.optimiser.gradient(loss), settings.learning_rate)
            training.advance(steps, loss.item())

        self.teach(
            Lesson(training, lambda size: Rescored(training.batch(size), scorer, softplus, recent), None, discriminate)
        )
