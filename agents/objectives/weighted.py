"""One trade-off between the objectives, for any learner."""

import numpy as np

from rlapps import Array, Batch, Composite, CompositeSettings, Lesson, Scenario, Training, Wrapper, setting


class Reweighted(Wrapper):
    def __init__(self, inner: Batch, weights: Array) -> None:
        super().__init__(inner)
        self.weights = weights

    def advance(self, actions: Array) -> None:
        super().advance(actions)
        self.reward[:] = (self.inner.reward_parts() @ self.weights) * self.live


class Weighted(Composite):
    """Trains a learner on a weighted sum of the objectives, and keeps its last checkpoint."""

    class Settings(CompositeSettings.with_defaults(keep="last")):  # type: ignore[misc]
        weights: tuple[float, ...] = setting((1, 1), "One for each of the scenario's objectives")

    actions, trades_off = ("discrete", "continuous", "slate", "weights"), "point"

    def misfit(self, scenario: Scenario) -> str:
        if len(objectives := scenario.sample_batch.objectives) != len(self.settings.weights):
            return f"it needs a weight for each objective, and this has {', '.join(objectives) or 'none'}"
        return super().misfit(scenario)

    def train(self, training: Training) -> None:
        weights = np.array(self.settings.weights)
        self.teach(Lesson(training, lambda size: Reweighted(training.batch(size), weights), resumable=True))
