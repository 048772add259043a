"""Linear afterstate TD, as Singh and Bertsekas (1997) used it: the value of the configuration after the action."""

from collections.abc import Mapping

import numpy as np

from rlapps import Array, Learner, Observation, Scenario, Spaces, TrainedPolicy, Training, setting

from ..dynamic_programming.learners import DiscountSettings
from ..experience import Stream, Variables

PREFIX, LUCK = "change_", "luck_"
UPDATES = 40


def paired_names(spaces: Spaces) -> list[str]:
    """A context field `x` and a column `change_x` add up to a feature of the afterstate."""
    return [name for name in spaces.context if PREFIX + name in spaces.columns]


class AfterstatePolicy(TrainedPolicy):
    def __init__(self, spaces: Spaces) -> None:
        names = paired_names(spaces)
        self.fields = [spaces.context.index(name) for name in names]
        self.columns = [spaces.columns.index(PREFIX + name) for name in names]
        self.weights = np.zeros(len(names) + 1)  # the last is the constant's

    def act(self, observation: Observation, rows: Array) -> Array:
        by_column = np.zeros(observation.candidates.shape[2], np.float32)
        by_column[self.columns] = self.weights[:-1]
        return np.where(observation.mask, observation.candidates @ by_column, -np.inf).argmax(1)

    def features(self, observation: Observation, actions: Array) -> Array:
        features = np.ones((len(actions), len(self.weights)))
        features[:, :-1] = observation.context[:, self.fields]
        features[:, :-1] += observation.candidates[np.arange(len(actions)), actions][:, self.columns]
        return features

    def values(self, observation: Observation) -> Array:
        return self.features(observation, self.act(observation, np.arange(len(observation.mask)))) @ self.weights

    def arrays(self) -> dict[str, Array]:
        return {"weights": self.weights.copy()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.weights[:] = arrays["weights"]


class AfterstateSettings(DiscountSettings):
    envs: int = setting(20, "Episodes played side by side", ge=1, le=4096)
    trace_decay: float = setting(0.0, "Lambda", ge=0, le=1)
    memory: float = setting(0.88, "The weight that earlier steps keep after each update", ge=0, lt=1)
    epsilon: float = setting(0.0, "The chance of a random action in training", ge=0, le=1)


class AfterstateTD(Learner):
    """Semi-Markov TD on a linear value of the state after the action, solved by least squares after each batch."""

    Settings = AfterstateSettings
    settings: AfterstateSettings
    actions, observations, masks, elapsed_time = ("discrete",), ("candidates",), True, True
    search = {"trace_decay": [0.0, 0.9, 0.99], "memory": (0.3, 0.95)}

    def misfit(self, scenario: Scenario) -> str:
        unpaired = f"it needs context fields with matching columns named {PREFIX}FIELD" * (
            not paired_names(scenario.spaces)
        )
        return super().misfit(scenario) or unpaired

    def policy(self, spaces: Spaces) -> AfterstatePolicy:
        return AfterstatePolicy(spaces)

    def train(self, training: Training) -> None:
        settings, policy = self.settings, self.policy(training.spaces)
        stream, rows, rate = (
            Stream(training, settings.envs, stagger=True),
            np.arange(settings.envs),
            settings.rate(training),
        )
        # Hidden fields join the value in training, so that the features get no credit for what merely goes with them.
        batch, width = stream.batch, len(policy.weights) + len(training.spaces.hidden)
        # One named luck_... is a running sum of surprises whose mean is 0. What it explains of TD's error is noise.
        luck = [len(policy.weights) + n for n, name in enumerate(training.spaces.hidden) if name.startswith(LUCK)]
        # TD's expected update is `earned - system @ weights`; the weights at which it is 0 are where TD would end.
        system, earned = np.zeros((width, width)), np.zeros(width)
        training.begin(policy, {"stream": stream, "sums": Variables(system, earned)})
        while training.running:
            rng, horizon = training.rng(), int(np.clip(training.steps // (UPDATES * settings.envs), 2, 5000))
            system *= settings.memory
            earned *= settings.memory
            traces, before = np.zeros((2, settings.envs, width))
            rewards, discounts = np.zeros((2, settings.envs))
            for _ in range(horizon):
                actions = policy.act(batch.observation, rows)
                if settings.epsilon:
                    anything = (batch.observation.mask * rng.random(batch.observation.mask.shape)).argmax(1)
                    actions = np.where(rng.random(len(rows)) < settings.epsilon, anything, actions)
                after = np.hstack([policy.features(batch.observation, actions), batch.hidden])
                fall = before - discounts[:, None] * after
                fall[:, luck] = traces[:, luck] = (after - before)[:, luck] * (discounts > 0)[:, None]
                system += traces.T @ fall
                earned += rewards @ traces
                traces, before = after + (settings.trace_decay * discounts)[:, None] * traces, after
                ended = stream.step(actions)
                rewards, discounts = batch.reward.copy(), np.exp(-rate * batch.elapsed)
                if len(ended):  # a step that was cut short has no afterstate to look ahead to, and is left out
                    discounts[ended], traces[batch.truncated] = 0, 0
                    stream.restart(ended)
            scale = np.sqrt(np.abs(system.diagonal()))
            scale[scale == 0] = np.inf  # a feature that never showed gets no weight
            solved = np.linalg.lstsq(system / np.outer(scale, scale), earned / scale, rcond=1e-12)[0] / scale
            policy.weights[:] = solved[: len(policy.weights)]
            training.advance(horizon * settings.envs, float(policy.weights.sum()))
