"""A task as data: a finite machine that reads events and pays rewards (Toro Icarte et al., 2018)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .errors import InputError, unknown
from .settings import Settings, setting, validate

MOST_EVENTS, MOST_STATES = 12, 1000


class Transition(Settings):
    state: str = setting(..., "Where it applies; * stands for every state that has a transition of its own")
    on: tuple[str, ...] = setting(..., "Events that must all hold; `not x` must not")
    to: str = setting(..., "The next state; one with no transition ends the episode")
    reward: float = setting(0, "Paid when it fires")


class RewardMachine:
    """It starts in the first state that is named, and the first transition that fits fires.

    `following` and `rewards` have a row for each state, and a column for each set of events, as the bits of a number.
    """

    def __init__(self, transitions: Sequence[Mapping[str, Any]], events: Sequence[str]) -> None:
        listed = [validate(Transition, transition, "The reward machine") for transition in transitions]
        active = list(dict.fromkeys(transition.state for transition in listed if transition.state != "*"))
        self.states = list(dict.fromkeys([*active, *(transition.to for transition in listed)]))
        if not active or len(events) > MOST_EVENTS or len(self.states) > MOST_STATES:
            raise InputError(f"A reward machine has 1 to {MOST_STATES:,} states, and up to {MOST_EVENTS} events.")
        self.final = np.arange(len(self.states)) >= len(active)
        sets = np.arange(2 ** len(events))
        self.following = np.arange(len(self.states))[:, None].repeat(len(sets), axis=1)
        self.rewards = np.zeros(self.following.shape)
        for transition in reversed(listed):
            holds = np.ones(len(sets), np.bool_)
            for condition in transition.on:
                if (event := condition.removeprefix("not ").strip()) not in events:
                    raise unknown("event", event, events)
                holds &= (sets >> events.index(event) & 1) == (not condition.startswith("not "))
            rows = slice(len(active)) if transition.state == "*" else self.states.index(transition.state)
            self.following[rows, holds], self.rewards[rows, holds] = self.states.index(transition.to), transition.reward
