"""DAgger (Ross, Gordon and Bagnell, 2011): the student plays, and the teacher says what it would have done."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from rlapps import (
    Array,
    Batch,
    Episodes,
    Learner,
    LearnerSettings,
    Observation,
    Policy,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    setting,
)


class Student(TrainedPolicy):
    """All that it has learned is a small structure of plain data."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.learned: Any = None

    @abstractmethod
    def fit(self, seen: Observation, actions: Array, settings: Any, action_names: Sequence[str]) -> None: ...

    def arrays(self) -> dict[str, Array]:
        return {"learned": np.frombuffer(json.dumps(self.learned).encode(), np.uint8)}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.learned = json.loads(arrays["learned"].tobytes())

    def importance_line(self) -> str:
        ranked = sorted(self.learned["importances"].items(), key=lambda item: -item[1])
        return "Importances: " + (", ".join(f"{name} {share:.0%}" for name, share in ranked) or "none")


class Lessons(Policy):
    """Lets the student play once it has learned something, and writes down the teacher's answers."""

    def __init__(self, teacher: Policy, student: Student) -> None:
        self.teacher, self.student = teacher, student
        self.answers: list[tuple[Array, ...]] = []

    def attach(self, scenario: Scenario, batch: Batch, episodes: Episodes) -> None:
        self.teacher.attach(scenario, batch, episodes)

    def begin(self, keys: Array) -> None:
        self.teacher.begin(keys)

    def act(self, observation: Observation, rows: Array) -> Array:
        answer = self.teacher.act(observation, rows)
        self.answers.append((*(part.copy() for part in observation), np.array(answer)))
        return self.student.act(observation, rows) if self.student.learned else answer


class DistillationSettings(LearnerSettings):
    prior: str = setting("", "The policy to explain; by default the scenario's best rule")
    rounds: int = setting(5, "Of playing and fitting", ge=1, le=100)


class Distiller(Learner):
    observations: ClassVar[tuple[str, ...]] = ("finite", "vector", "candidates", "graph")
    masks, quick_steps = True, 100_000

    @abstractmethod
    def policy(self, spaces: Spaces) -> Student: ...

    def train(self, training: Training) -> None:
        assert training.prior
        lessons = Lessons(training.prior, student := self.policy(training.spaces))
        training.begin(student)
        while training.running:
            steps = len(training.play(lessons, -(-training.steps // self.settings.rounds)))
            *seen, actions = map(np.concatenate, zip(*lessons.answers, strict=True))
            student.fit(Observation(*seen), actions, self.settings, training.scenario.sample_batch.action_names)
            training.advance(steps)
