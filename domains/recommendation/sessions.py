"""What the simulators of slates share: how a user chooses from one, and the figures of a session."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from rlapps import Array, Fields, Kernel, Settings, Spaces, batched, lean_jit, setting

COLUMNS = ("interest", "choice_weight", "popularity")
CONTEXT = ("time_left", "no_click_weight", "last_click")
INTEREST, WEIGHT, POPULARITY = range(3)
TIME_LEFT, NO_CLICK, LAST_CLICK = range(3)
CLICKS, QUALITY, DIVERSITY = range(3)  # tallies


class SlateSettings(Settings):
    candidates: int = setting(10, "Fresh ones in each step", ge=1, le=1000)
    slate: int = setting(3, "How many of them are shown", ge=1, le=100)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.slate > self.candidates:
            raise ValueError("slate must not be above candidates")
        return self


class Sessions(Kernel):
    def __init__(
        self, settings: SlateSettings, size: int, columns: Sequence[str], kinds: int, hidden: Sequence[str] = ()
    ) -> None:
        spaces = Spaces.slate(settings.candidates, settings.slate, [*COLUMNS, *columns], CONTEXT)
        super().__init__(spaces.with_hidden(hidden), size)
        self.tallies, self.shown = np.zeros((size, 3)), np.zeros((size, kinds), np.bool_)
        self.offered = np.zeros((size, settings.candidates), np.int64)  # each candidate's topic or item

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        (clicks, quality, diversity), steps = self.tallies[rows].T, self.status["steps"][rows]
        return {
            "engagement": self.status["total"][rows],
            "session_length": steps,
            "diversity": diversity / steps,
            "coverage": self.shown[rows].mean(1),
            "clicked_quality": quality / np.where(clicks, clicks, np.nan),
        }


@lean_jit
def click(draw: float, slate: Array, candidates: Array, no_click: float) -> int:
    """The place in the slate that the user picks, in proportion to the weights; -1 for none."""
    total = no_click
    for choice in slate:
        total += candidates[choice, WEIGHT]
    draw *= total
    for place in range(len(slate)):
        draw -= candidates[slate[place], WEIGHT]
        if draw < 0:
            return place
    return -1


@batched
def popular(seen: Fields) -> Array:
    """What others have chosen most."""
    return seen.popularity


@batched
def myopic(seen: Fields) -> Array:
    """What this user is likeliest to click on now."""
    return seen.choice_weight
