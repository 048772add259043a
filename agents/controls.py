"""Turns a network's outputs into the actions that are more than one choice: controls, slates and weights."""

import numpy as np

from rlapps import Array, Spaces

SHARPNESS = 3.0  # an output of 1 gives a row about 20 times the usual weight
ABSENT = -1e8  # outputs below this stand for illegal rows


class ControlRange:
    """Maps -1 to 1 onto each control's range. A control without both limits is left in its own units."""

    def __init__(self, spaces: Spaces) -> None:
        self.low, self.high = np.array(spaces.low, np.float32), np.array(spaces.high, np.float32)
        bounded = np.isfinite(self.low) & np.isfinite(self.high)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.middle, self.reach = low / 2 + high / 2, high / 2 - low / 2

    def to_env(self, actions: Array) -> Array:
        return np.minimum(np.maximum(self.middle + self.reach * actions, self.low), self.high)


def top(scores: Array, picks: int) -> Array:
    return np.argsort(-scores, axis=1, kind="stable")[:, :picks]


def weights_of(scores: Array, signed: bool) -> Array:
    """Scores of 0 leave half unspent, or all where weights may be negative, however many rows there are."""
    present, scaled = scores > ABSENT, (SHARPNESS * scores).clip(-30, 30)
    sizes = (np.sinh if signed else np.exp)(scaled) * present
    return sizes / (np.abs(sizes).sum(1, keepdims=True) + present.sum(1, keepdims=True))
