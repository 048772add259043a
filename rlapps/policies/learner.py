"""Policies act; learners make policies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from ..logs.log import Log
from ..settings import Settings, setting
from ..simulators.spaces import Spaces
from .policy import TrainedPolicy

if TYPE_CHECKING:
    from ..scenario import Scenario
    from .training import Training


class LearnerSettings(Settings):
    steps: int | None = setting(None, "Training steps, in place of the budget", "steps", gt=0)
    keep: Literal["best", "last"] = setting("best", "Which checkpoint to keep: the best on validation, or the last")


class Learner(ABC):
    """A plugin of the group `rlapps.agents`. The first line of its docstring describes it in `rlapps list`."""

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    # What it learns from. Only training `episodes` call for several seeds. With the `model` it solves once; from
    # `rewards` it learns while it is tested; in a `copy` of the simulator it plans each step, with a setting `prior`.
    needs: ClassVar[Literal["episodes", "model", "rewards", "copy"]] = "episodes"
    remark: ClassVar[str] = ""  # what a reader of its results must know; the report puts it after its name
    # Its policy stands for one trade-off between the objectives, or for them all; the report draws the front.
    trades_off: ClassVar[Literal["", "point", "front"]] = ""
    actions: ClassVar[tuple[str, ...]] = ("discrete", "continuous")
    observations: ClassVar[tuple[str, ...]] = ("finite", "vector", "candidates", "graph", "image")
    masks: ClassVar[bool] = False  # it never picks an illegal action
    elapsed_time: ClassVar[bool] = False  # it discounts by simulated time, not by steps
    # What `rlapps tune` searches: (low, high), or a list of values.
    search: ClassVar[dict[str, Any]] = {}
    # For a slow learner: the most steps that fit the quick budget on a small vector. It gets fewer on candidates.
    quick_steps: ClassVar[int | None] = None

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def misfit(self, scenario: Scenario) -> str:
        """Why it cannot run on this scenario; empty if it can."""
        spaces = scenario.spaces
        if spaces.acting not in self.actions:
            return f"it needs {self.actions[0]} actions, and these are {spaces.acting}"
        if (seen := spaces.form) not in self.observations:
            return f"it takes {' or '.join(self.observations)} observations, and these are {seen}"
        if self.needs == "model" and not scenario.model:
            return "it needs a finite model, and this scenario has none"
        if self.needs == "copy" and not scenario.can_be_copied:
            return "it needs to copy the simulator's state, which this scenario does not offer"
        return ""

    @classmethod
    def check_device(cls, device: str) -> None:
        """Raises `InputError` if it cannot train on this device here."""

    @abstractmethod
    def policy(self, spaces: Spaces) -> TrainedPolicy:
        """An untrained policy of the right shape, for saved arrays to be loaded into."""

    @abstractmethod
    def train(self, training: Training) -> None:
        """Calls `training.begin(policy)`, then `training.advance(steps)` after each update while it is `running`."""


class LogSettings(LearnerSettings):
    log: str = setting("", "In a scenario: the file of the log to learn from, in place of one that `prior` plays")
    prior: str = setting("", "The rule or saved policy that plays the log; by default the scenario's best rule")
    explore: float = setting(0.3, "The share of random actions in that log", ge=0, le=1)


class LogLearner(Learner):
    """Learns from a log: a user's in `estimate`, or in a scenario one that another policy plays."""

    Settings: ClassVar[type[LearnerSettings]] = LogSettings
    quick_steps = 100_000

    @abstractmethod
    def fit(self, log: Log, rng: np.random.Generator) -> TrainedPolicy: ...

    def train(self, training: Training) -> None:
        log = training.demonstrations(training.steps, self.settings.explore)
        training.begin(self.fit(log, training.rng()))
        training.finish(len(log))
