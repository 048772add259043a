"""Linear afterstate TD, as Singh and Bertsekas (1997) used it: the value of the configuration after the action."""

from collections.abc import Mapping

import numpy as np

from rlapps import Array, Learner, Observation, Scenario, Spaces, TrainedPolicy, Training, jit, setting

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
        self.fields = np.array([spaces.context.index(name) for name in names], np.int64)
        self.columns = np.array([spaces.columns.index(PREFIX + name) for name in names], np.int64)
        self.weights = np.zeros(len(names) + 1)  # the last is the constant's

    def act(self, observation: Observation, rows: Array) -> Array:
        return _best_change(observation.candidates, observation.mask, self.columns, self.weights)

    def features(self, observation: Observation, actions: Array) -> Array:
        return _afterstates(observation.context, observation.candidates, actions, self.fields, self.columns)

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
        luck = np.array([False] * len(policy.weights) + [name.startswith(LUCK) for name in training.spaces.hidden])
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
                _add_step(system, earned, traces, before, after, rewards, discounts, luck, settings.trace_decay)
                before, ended = after, stream.step(actions)
                rewards, discounts = batch.reward.copy(), np.exp(-rate * batch.elapsed)
                if len(ended):  # a step that was cut short has no afterstate to look ahead to, and is left out
                    discounts[ended], traces[batch.truncated] = 0, 0
                    stream.restart(ended)
            scale = np.sqrt(np.abs(system.diagonal()))
            scale[scale == 0] = np.inf  # a feature that never showed gets no weight
            solved = np.linalg.lstsq(system / np.outer(scale, scale), earned / scale, rcond=1e-12)[0] / scale
            policy.weights[:] = solved[: len(policy.weights)]
            training.advance(horizon * settings.envs, float(policy.weights.sum()))


@jit
def _best_change(candidates: Array, mask: Array, columns: Array, weights: Array) -> Array:
    actions = np.zeros(len(mask), np.int64)
    for row in range(len(mask)):
        best = -np.inf
        for choice in range(mask.shape[1]):
            if mask[row, choice]:
                change = 0.0
                for index in range(len(columns)):
                    change += weights[index] * candidates[row, choice, columns[index]]
                if change > best:
                    actions[row], best = choice, change
    return actions


@jit
def _afterstates(context: Array, candidates: Array, actions: Array, fields: Array, columns: Array) -> Array:
    features = np.ones((len(actions), len(fields) + 1))
    for row, action in enumerate(actions):
        for index in range(len(fields)):
            features[row, index] = np.float64(context[row, fields[index]]) + candidates[row, action, columns[index]]
    return features


@jit
def _add_step(
    system: Array, earned: Array, traces: Array, before: Array, after: Array, rewards: Array, discounts: Array,
    luck: Array, trace_decay: float,
) -> None:  # fmt: skip
    """Adds each row's move from one afterstate to the next to the sums, and brings its traces up to date."""
    fall = np.empty(len(earned))
    for row, discount in enumerate(discounts):
        for index in range(len(fall)):
            fall[index] = before[row, index] - discount * after[row, index]
            if luck[index]:
                fall[index] = traces[row, index] = (after[row, index] - before[row, index]) * (discount > 0)
        for index in range(len(fall)):
            trace = traces[row, index]
            for other in range(len(fall)):
                system[index, other] += trace * fall[other]
            earned[index] += rewards[row] * trace
            traces[row, index] = after[row, index] + trace_decay * discount * trace
