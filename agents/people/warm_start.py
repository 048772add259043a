"""A learner that starts as a clone."""

import math
from copy import deepcopy
from typing import Any

from rlapps import Composite, CompositeSettings, Lesson, LogSettings, Scenario, Training, setting

from ..networks.learner import ActorLearner
from ..offline.cloning import clone
from ..offline.minibatches import FittingSettings

SOFTNESS = 0.3
MOST_NUMBERS = 2**25  # in the cloned observations; with large ones, both the steps and the updates are cut


class WarmStart(Composite):
    """Clones a rule, a saved policy or a log, and then lets ppo, reinforce, a3c or es go on from there."""

    class Settings(CompositeSettings, LogSettings.with_defaults(explore=0.0)):  # type: ignore[misc]
        demonstrations: int = setting(50_000, "Steps to clone, which are not part of the budget", "steps", ge=1)
        updates: int = setting(2000, "Gradient steps of the cloning", ge=1)

    actions = ("discrete", "continuous", "slate")

    def misfit(self, scenario: Scenario) -> str:
        has_actor = isinstance(self.inner, ActorLearner) and self.inner.settings.network != "lstm"
        return super().misfit(scenario) or "it builds on ppo, reinforce, a3c or es, with no lstm" * (not has_actor)

    def train(self, training: Training) -> None:
        settings, spaces = self.settings, training.spaces
        share = min(
            1, MOST_NUMBERS / settings.demonstrations / (1 + spaces.width + spaces.choices * len(spaces.columns))
        )
        steps, updates = (math.ceil(share * count) for count in (settings.demonstrations, settings.updates))

        def begin(policy: Any) -> None:
            log, rng = training.demonstrations(steps, settings.explore), training.rng()
            policy.encoder.fit(log.seen.take(log.states))
            pupil = deepcopy(policy)  # the learner's optimiser holds the policy's own weights
            clone(pupil, log, FittingSettings(updates=updates), rng, SOFTNESS * bool(spaces.choices))
            policy.load(pupil.arrays())

        self.teach(Lesson(training, training.batch, begin, resumable=True))
