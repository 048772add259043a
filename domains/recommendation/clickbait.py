"""RecSim's long-term satisfaction (Ie et al., 2019): clickbait engages now, and lowers a hidden satisfaction."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, Kernel, Settings, Spaces, batched, lean_jit, normal, setting, uniform

EXPOSURE, DOCUMENTS, ENGAGEMENT, SHOCKS = range(4)  # outside sources


class ClickbaitSettings(Settings):
    sensitivity: float = setting(
        0.1, "Of satisfaction to exposure; at RecSim's 0.01, clickbait simply wins", ge=0, le=10
    )
    memory: float = setting(0.9, "The share of exposure that a step keeps; RecSim has 0.7", ge=0, lt=1)
    candidates: int = setting(10, "Fresh ones in each step", ge=1, le=1000)
    horizon: int = setting(60, "An episode ends after this", "steps", ge=1, le=100_000)


class Clickbait(Kernel):
    """The user takes whatever is shown first, so the action is one document."""

    def __init__(self, settings: ClickbaitSettings, size: int, episodes: Episodes) -> None:
        context = ["steps_left", "last_engagement", "recent_clickbait"]
        super().__init__(
            Spaces.candidates(settings.candidates, ["clickbait"], context).with_hidden(["satisfaction"]), size
        )
        self.settings, self.users = settings, np.zeros((size, 2))  # exposure, and the clickbait so far
        self.state = [self.users, self.hidden]
        self.arrays = (self.keys, self.users, self.hidden, *self.observation[:2])

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.observation.context[rows] = self.settings.horizon, 0, 0.5
        _start(rows, self.arrays, self.settings.sensitivity, self.settings.memory)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays, self.settings.sensitivity, self.settings.memory)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        clickbait = self.users[rows, 1] / self.status["steps"][rows]
        return {"engagement": self.status["total"][rows], "clickbait": clickbait, "satisfaction": self.hidden[rows, 0]}


@lean_jit
def _offer(row: int, step: int, arrays: Any, sensitivity: float) -> None:
    keys, users, hidden, _, candidates = arrays
    hidden[row, 0] = 1 / (1 + np.exp(-sensitivity * users[row, 0]))
    for choice in range(candidates.shape[1]):
        candidates[row, choice, 0] = uniform(keys[row], DOCUMENTS, step * candidates.shape[1] + choice)


@lean_jit
def _start(rows: Array, arrays: Any, sensitivity: float, memory: float) -> None:
    for row in rows:
        arrays[1][row, 0], arrays[1][row, 1] = (uniform(arrays[0][row], EXPOSURE, 0) - 0.5) / (1 - memory), 0
        _offer(row, 0, arrays, sensitivity)


@lean_jit
def _advance(actions: Array, status: Array, arrays: Any, sensitivity: float, memory: float) -> None:
    keys, users, hidden, context, candidates = arrays
    for row in range(len(status)):
        record = status[row]
        if record.live:
            bait = candidates[row, actions[row], 0]
            record.reward = np.exp(hidden[row, 0] * (4 + bait) + normal(keys[row], ENGAGEMENT, record.steps))
            users[row, 0] = memory * users[row, 0] - 2 * (bait - 0.5) + 0.05 * normal(keys[row], SHOCKS, record.steps)
            users[row, 1] += bait
            context[row, 0], context[row, 1] = context[row, 0] - 1, min(record.reward, 100)
            context[row, 2] += 0.1 * (bait - context[row, 2])
            record.terminated = context[row, 0] == 0
            _offer(row, record.steps, arrays, sensitivity)


@batched
def myopic(seen: Fields) -> Array:
    """The most clickbait, which engages most now, and so is also the most popular."""
    return seen.clickbait


@batched
def kale(seen: Fields, dessert: int = 0) -> Array:
    """The least clickbait; but the most in the last `dessert` steps."""
    return np.where(seen.steps_left > dessert, -seen.clickbait, seen.clickbait)
