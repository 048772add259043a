"""Two uses of a learned model. Their budget counts real steps only."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt

from rlapps import (
    Array,
    Batch,
    Composite,
    CompositeSettings,
    Episodes,
    Learner,
    LearnerSettings,
    Lesson,
    Log,
    Observation,
    Policy,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    make_learner,
    setting,
)

from .ensemble import Ensemble, Imagined


class ModelSettings(LearnerSettings):
    members: int = setting(3, "Networks in the ensemble", ge=1, le=32)
    hidden: tuple[PositiveInt, ...] = setting((64, 64), "The width of each of their hidden layers")
    physics: bool = setting(False, "Start from the domain's known equations, and learn what they miss")
    rounds: int = setting(5, "Of real steps, each followed by a new fit; the first is at random", ge=1, le=1000)
    updates: int = setting(1000, "Gradient steps of each network in each fit", ge=1)
    explore: float = setting(0.2, "The share of random actions in the later rounds", ge=0, le=1)


class Modeller:
    """Plays the rounds of real steps, and keeps the model fitted to them all."""

    def __init__(self, training: Training, settings: ModelSettings) -> None:
        torch.manual_seed(int(training.rng().integers(2**63)))
        self.training, self.settings, self.model = training, settings, Ensemble(training.spaces, settings)
        _lend_physics(self.model, training.scenario)
        self.logs: list[Log] = []
        self.starts = [np.zeros(0)]

    def gather(self, policy: Policy | None) -> int:
        training, settings = self.training, self.settings
        self.logs.append(training.play(policy, -(-training.steps // settings.rounds), settings.explore))
        self.model.fit(log := Log.join(self.logs), settings.updates, rng := training.rng())
        self.starts[0] = log.seen.context[
            np.append(rng.choice(log.states[log.firsts], 2048), rng.choice(log.states, 2048))
        ]
        return len(self.logs[-1])


def _lend_physics(model: Ensemble, scenario: Scenario) -> None:
    if model.uses_physics and scenario.domain.physics:
        model.physics = partial(scenario.domain.physics, scenario.settings)


def _misfit(settings: ModelSettings, scenario: Scenario) -> str:
    if settings.physics and not scenario.domain.physics:
        return "this domain states no equations for physics=true"
    return "its model does not predict masks" * scenario.spaces.masked


class Imagination(Composite):
    """Trains a learner in a learned ensemble model; with sb3-trpo, that is ME-TRPO."""

    class Settings(CompositeSettings, ModelSettings):
        imagined: int = setting(1_000_000, "The learner's budget in the model", "steps", ge=1)
        length: int = setting(150, "An imagined episode is cut short after this", "steps", ge=1)

    observations, masks, quick_steps = ("vector",), False, 30_000

    def inner_spaces(self, spaces: Spaces) -> Spaces:
        return spaces.with_hidden(())

    def misfit(self, scenario: Scenario) -> str:
        return super().misfit(scenario) or _misfit(self.settings, scenario)

    def train(self, training: Training) -> None:
        settings, modeller = self.settings, Modeller(training, self.settings)
        unreported = modeller.gather(None)

        def after_update(steps: int) -> None:
            """A round's real steps are reported once the learner has made its use of them."""
            nonlocal unreported
            if len(modeller.logs) < settings.rounds and 1 - lesson.remaining > len(modeller.logs) / (
                settings.rounds + 1
            ):
                training.advance(unreported)
                unreported = modeller.gather(lesson.policy)

        lesson = Lesson(
            training,
            lambda size: Imagined(modeller.model, size, modeller.starts, settings.length),
            None,
            after_update,
            settings.imagined,
        )
        self.inner.train(lesson)
        training.finish(unreported)


class Anything(Policy):
    """A planner's prior in a learned model: the middle of each control, or the first action."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces

    def act(self, observation: Observation, rows: Array) -> Array:
        blank = self.spaces.blank_actions(len(rows))
        return blank if self.spaces.choices else blank + np.nan_to_num(np.add(self.spaces.low, self.spaces.high) / 2)


class PlanningInModel(TrainedPolicy):
    remembers = stochastic = True

    def __init__(self, model: Ensemble, planner: Any) -> None:
        self.model, self.planner, self.discount_rate = model, planner, np.zeros(1)
        planner.prior = Anything(model.spaces)

    def attach(self, scenario: Scenario, batch: Batch, episodes: Episodes) -> None:
        _lend_physics(self.model, scenario)

    def begin(self, keys: Array) -> None:
        world = Scenario.of_batches(
            lambda size: Imagined(self.model, size, [], 2**62), "", float(self.discount_rate[0])
        )
        episodes = Episodes("train", np.arange(len(keys)), keys)
        self._now = world.batch(len(keys), episodes)
        self._now.live[:] = True
        self.planner.attach(world, self._now, episodes)
        self.planner.begin(keys)

    def act(self, observation: Observation, rows: Array) -> Array:
        self._now.observation.context[rows] = observation.context
        return self.planner.act(observation, rows)

    def arrays(self) -> dict[str, Array]:
        return self.model.arrays() | {"discount_rate": self.discount_rate.copy()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.model.load(arrays)
        self.discount_rate[:] = arrays["discount_rate"]


class MPC(Learner):
    """Plans each step with cem in a learned ensemble model, as in PETS (Chua et al., 2018)."""

    class Settings(ModelSettings.with_defaults(rounds=2)):  # type: ignore[misc]
        planner: str = setting("cem[horizon=8,depth=8,spread=0.7,rounds=3]", "With any settings in brackets")

    observations, quick_steps = ("vector",), 10_000

    def misfit(self, scenario: Scenario) -> str:
        plans = make_learner(self.settings.planner).needs == "copy"
        return (
            super().misfit(scenario) or _misfit(self.settings, scenario) or "planner must name a planner" * (not plans)
        )

    def policy(self, spaces: Spaces) -> PlanningInModel:
        return PlanningInModel(Ensemble(spaces, self.settings), make_learner(self.settings.planner).policy(spaces))

    def train(self, training: Training) -> None:
        modeller, policy = Modeller(training, self.settings), self.policy(training.spaces)
        policy.model, policy.discount_rate[0] = modeller.model, training.discount_rate
        training.begin(policy)
        training.finish(sum(modeller.gather(policy if stage else None) for stage in range(self.settings.rounds)))
