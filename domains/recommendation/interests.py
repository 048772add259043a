"""RecSim's interest evolution (Ie et al., 2019): poor documents use up a user's time, and clicks shift their tastes."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, batched, lean_jit, normal, setting, uniform

from .sessions import CLICKS, COLUMNS, DIVERSITY, LAST_CLICK, QUALITY, TIME_LEFT, Sessions, SlateSettings, click

QUALITIES = np.append(np.linspace(-3, 0, 14), np.linspace(0, 3, 6))  # each topic's mean
TOPICS, FIRST_TOPIC = len(QUALITIES), len(COLUMNS)
LENGTH, NO_CLICK_WEIGHT, NO_CLICK_TIME, REFUND = 4.0, 2.0, 0.5, 0.9 / 3.4
TASTES, DOCUMENTS, CHOICES, QUALITY_DRAWS, SHIFTS = range(5)  # outside sources


class InterestsSettings(SlateSettings):
    time_budget: float = setting(200, "The user's, at the start", "minutes", gt=0, le=100_000)


class Interests(Sessions):
    def __init__(self, settings: InterestsSettings, size: int, episodes: Episodes) -> None:
        topics = [f"topic_{topic}" for topic in range(TOPICS)]
        super().__init__(settings, size, topics, TOPICS, hidden=topics)  # a critic sees all the user's interests
        self.budget, self.state = settings.time_budget, [self.hidden, self.tallies, self.shown, self.offered]
        self.arrays = (self.keys, *self.state, *self.observation[:2])

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.tallies[rows] = self.shown[rows] = 0
        self.observation.context[rows] = self.budget, NO_CLICK_WEIGHT, -1
        _start(rows, self.arrays)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays)


@lean_jit
def _offer(row: int, step: int, arrays: Any) -> None:
    """A document's popularity is its own draw: in this model it says nothing about any one user."""
    keys, interests, _, _, offered, _, candidates = arrays
    for choice in range(offered.shape[1]):
        draw = TOPICS * uniform(keys[row], DOCUMENTS, step * offered.shape[1] + choice)
        topic, columns = int(draw), candidates[row, choice]
        columns[FIRST_TOPIC + offered[row, choice]] = 0
        columns[0], columns[1], columns[2] = interests[row, topic], interests[row, topic] + 1, draw - topic
        columns[FIRST_TOPIC + topic], offered[row, choice] = 1, topic


@lean_jit
def _start(rows: Array, arrays: Any) -> None:
    for row in rows:
        for topic in range(TOPICS):
            arrays[1][row, topic] = 2 * uniform(arrays[0][row], TASTES, topic) - 1
        _offer(row, 0, arrays)


@lean_jit
def _advance(actions: Array, status: Array, arrays: Any) -> None:
    keys, interests, tallies, shown, offered, context, candidates = arrays
    for row in range(len(status)):
        record, slate, key = status[row], actions[row], keys[row]
        if not record.live:
            continue
        for place in range(len(slate)):
            fresh, shown[row, offered[row, slate[place]]] = True, True
            for earlier in range(place):
                fresh = fresh and offered[row, slate[earlier]] != offered[row, slate[place]]
            tallies[row, DIVERSITY] += fresh / len(slate)
        context[row, LAST_CLICK] = place = click(
            uniform(key, CHOICES, record.steps), slate, candidates[row], NO_CLICK_WEIGHT
        )
        spent = NO_CLICK_TIME
        if place >= 0:
            topic = offered[row, slate[place]]
            quality, interest = QUALITIES[topic] + 0.1 * normal(key, QUALITY_DRAWS, record.steps), interests[row, topic]
            record.reward = min(context[row, TIME_LEFT], LENGTH)
            spent, shift = record.reward * (1 - REFUND * quality), 0.3 * (1 - abs(interest)) * (1 - interest)
            interest += shift if uniform(key, SHIFTS, record.steps) < (interest + 1) / 2 else -shift
            interests[row, topic] = min(max(interest, -1), 1)
            tallies[row, CLICKS], tallies[row, QUALITY] = tallies[row, CLICKS] + 1, tallies[row, QUALITY] + quality
        context[row, TIME_LEFT] -= spent
        record.terminated = context[row, TIME_LEFT] <= 0
        _offer(row, record.steps, arrays)


@batched
def quality(seen: Fields, by_interest: bool = True, bar: float = 0.0) -> Array:
    """The choice weight times the amount by which the topic's mean quality is above `bar`."""
    return (seen.candidates[..., FIRST_TOPIC:] @ QUALITIES - bar) * (seen.choice_weight if by_interest else 1)
