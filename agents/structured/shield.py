"""A symbolic shield (Alshiekh et al., 2018): logical rules narrow the mask, in training and ever after."""

import operator
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from rlapps import (
    Array,
    Batch,
    Composite,
    CompositeSettings,
    InputError,
    Lesson,
    Observation,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    Wrapper,
    setting,
    unknown,
)

TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
FORM = "not 3 4 if speed > 0.5 and gap < 2"


class Shield:
    """Each rule forbids some actions, or with `*` any candidate. One that would leave nothing legal is passed over.

    A field's name may be a pattern such as `gap_[0-3]`; the test then holds if it does for any of them.
    """

    def __init__(self, rules: Sequence[str], spaces: Spaces) -> None:
        self._rules = [self._read(rule, spaces) for rule in rules]

    @staticmethod
    def _read(rule: str, spaces: Spaces) -> tuple[list[int] | None, list[tuple[bool, list[int], Any, float]]]:
        whole = re.fullmatch(r"\s*not ([\d ]+|\* )\s*if (.+)", rule)
        clauses = (
            [
                re.fullmatch(r"\s*([\w*?\[\]-]+)\s*([<>]=?|[=!]=)\s*(-?\d*\.?\d+)\s*", text)
                for text in whole[2].split(" and ")
            ]
            if whole
            else []
        )
        if not (whole and all(clauses)):
            raise InputError(f"A shield's rule is written like {FORM!r}, not {rule!r}.")
        actions, tests = None if "*" in whole[1] else [int(word) for word in whole[1].split()], []
        if max(actions or [0]) >= spaces.choices:
            raise InputError(f"The actions are numbered from 0 to {spaces.choices - 1}, unlike those in {rule!r}.")
        for name, test, number in (clause.groups() for clause in clauses if clause):
            columns, fields = (
                [n for n, one in enumerate(names) if fnmatchcase(one, name)]
                for names in (spaces.columns, spaces.context)
            )
            if not (columns or fields):
                raise unknown("field", name, [*spaces.columns, *spaces.context])
            tests.append((bool(columns), columns or fields, TESTS[test], float(number)))
        return actions, tests

    def narrow(self, observation: Observation) -> Array:
        context, candidates, mask = observation
        for actions, tests in self._rules:
            forbidden = (
                np.ones(mask.shape[1], np.bool_)
                if actions is None
                else np.bincount(actions, minlength=mask.shape[1]) > 0
            )
            for by_row, index, test, number in tests:
                forbidden = forbidden & test(candidates[..., index] if by_row else context[:, None, index], number).any(
                    2
                )
            narrowed = mask & ~forbidden
            mask = np.where(narrowed.any(1, keepdims=True), narrowed, mask)
        return mask


class Guarded(Wrapper):
    def __init__(self, inner: Batch, spaces: Spaces, shield: Shield, failures: Sequence[str], counts: Array) -> None:
        super().__init__(inner, spaces)
        self.observation = inner.observation._replace(mask=self.observation.mask)
        self.shield, self.failures, self.counts = shield, failures, counts

    def show(self) -> None:
        self.observation.mask[:] = self.shield.narrow(self.inner.observation)

    def advance(self, actions: Array) -> None:
        super().advance(actions)
        if len(ended := np.flatnonzero(self.terminated | self.truncated)):
            measured = self.inner.measure_rows(ended)
            self.counts += sum(measured[name].sum() for name in self.failures), len(ended)


class ShieldedPolicy(TrainedPolicy):
    def __init__(self, policy: TrainedPolicy, shield: Shield, counts: Array) -> None:
        self.policy, self.shield, self.counts, self.remembers = policy, shield, counts, policy.remembers

    def begin(self, keys: Array) -> None:
        self.policy.begin(keys)

    def act(self, observation: Observation, rows: Array) -> Array:
        actions = self.policy.act(observation._replace(mask=self.shield.narrow(observation)), rows)
        self.stochastic = self.policy.stochastic
        return actions

    def describe(self) -> list[str]:
        return [f"{self.counts[0]:,.0f} of {self.counts[1]:,.0f} training episodes ended in a failure."]

    def arrays(self) -> dict[str, Array]:
        return self.policy.arrays()

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.policy.load(arrays)


class Shielded(Composite):
    """A learner behind logical rules that narrow its mask. It counts the failures in training."""

    class Settings(CompositeSettings):
        rules: tuple[str, ...] = setting((), f"Such as {FORM!r}; with none, it only counts")

    actions = ("discrete",)

    def inner_spaces(self, spaces: Spaces) -> Spaces:
        return spaces.model_copy(update={"masked": True})

    def misfit(self, scenario: Scenario) -> str:
        if not (reason := super().misfit(scenario)):
            Shield(self.settings.rules, scenario.spaces)
        return reason

    def policy(self, spaces: Spaces) -> ShieldedPolicy:
        return ShieldedPolicy(super().policy(spaces), Shield(self.settings.rules, spaces), np.zeros(2))

    def train(self, training: Training) -> None:
        shield, spaces, counts = (
            Shield(self.settings.rules, training.spaces),
            self.inner_spaces(training.spaces),
            np.zeros(2),
        )
        failures = [metric.name for metric in training.scenario.metrics if metric.failure]

        def report(steps: int) -> None:
            training.record("Failures in training, so far", counts[:1])
            training.advance(steps)

        self.teach(
            Lesson(
                training,
                lambda size: Guarded(training.batch(size), spaces, shield, failures, counts),
                lambda policy: training.begin(ShieldedPolicy(policy, shield, counts)),
                report,
            )
        )
