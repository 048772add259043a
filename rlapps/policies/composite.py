"""Learners that are built on another, which they find by name and train on a problem of their own making."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

from .. import plugins
from ..errors import InputError
from ..scenario import Scenario
from ..settings import setting, split_name, validate
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes
from ..simulators.spaces import Spaces
from .learner import Learner, LearnerSettings
from .policy import TrainedPolicy
from .training import Stateful, Training


def load_learner(name: str) -> type[Learner]:
    learner = plugins.load("agents", name)
    if not (isinstance(learner, type) and issubclass(learner, Learner)):
        raise InputError(f"The plugin {name!r} is broken: its entry point is not a subclass of rlapps.Learner.")
    return learner


def make_learner(typed: str) -> Learner:
    """From `name[key=value,...]`."""
    name, settings = split_name(typed)
    learner = load_learner(name)
    return learner(validate(learner.Settings, settings, typed))


class Lesson(Training):
    """A training within a training, on other batches."""

    def __init__(
        self,
        outer: Training,
        batches: Callable[[int], Batch],
        on_begin: Callable[[TrainedPolicy], None] | None = None,
        on_update: Callable[[int], None] | None = None,
        steps: int | None = None,
        run: int = 0,
        resumable: bool = False,
    ) -> None:
        """By default, the outer training is given the policy as it is, and is told of each update's steps.

        Say `resumable` where the inner learner's state is all that the loop carries: it then goes into the outer
        training's checkpoints. Otherwise a stopped job starts again whole.
        """
        vars(self).update(vars(outer), _sample=None)
        self.outer, self._batches, self._run = outer, batches, outer._run + 1000 * run
        self._on_begin, self._on_update = on_begin or outer.begin, on_update or outer.advance
        self._resumable = resumable
        self.spaces, self.model, self.steps, self.done = batches(1).spaces, None, steps or outer.steps, 0

    @property
    def discount_rate(self) -> float:
        return self.outer.discount_rate

    def batch(self, size: int) -> Batch:
        return self._batches(size)

    def episodes(self, count: int) -> Episodes:
        return self.outer.episodes(count)

    def begin(self, policy: TrainedPolicy, state: Mapping[str, Stateful] | None = None) -> None:
        self.policy = policy
        self._on_begin(policy)
        if self._resumable:
            self.outer.begin(policy, state)
            self.done, self.series = self.outer.done, self.outer.series

    def advance(self, steps: int, loss: float = 0.0) -> None:
        self.done += steps
        if not math.isfinite(loss):
            self.outer.advance(0, loss)
        self._on_update(steps)

    def finish(self, steps: int = 0) -> None:
        self.advance(steps)
        self._finished = True


class CompositeSettings(LearnerSettings):
    learner: str = setting("ppo", "The learner that it builds on, with any settings in brackets")


class Composite(Learner):
    Settings: type[LearnerSettings] = CompositeSettings  # type: ignore[misc]
    masks = elapsed_time = True

    @cached_property
    def inner(self) -> Learner:
        return make_learner(self.settings.learner)

    def inner_spaces(self, spaces: Spaces) -> Spaces:
        return spaces

    def misfit(self, scenario: Scenario) -> str:
        if reason := super().misfit(scenario):
            return reason
        if self.inner.needs != "episodes" or {"prior", "learner"} & dict(self.inner.settings).keys():
            return f"it builds on a learner that plays its own episodes, which {self.settings.learner} does not"
        reason = self.inner.misfit(Scenario.of_spaces(self.inner_spaces(scenario.spaces)))
        return reason and f"{self.settings.learner} does not suit it: {reason}"

    def check_device(self, device: str) -> None:  # type: ignore[override]
        self.inner.check_device(device)

    def policy(self, spaces: Spaces) -> TrainedPolicy:
        return self.inner.policy(self.inner_spaces(spaces))

    def teach(self, lesson: Lesson) -> None:
        self.inner.train(lesson)
        if lesson.outer.running:
            lesson.outer.finish()
