"""Rules are plain functions over named fields. This turns one into a policy."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import InputError, JobError, unknown
from ..simulators.batch import Batch
from ..simulators.compiler import jit
from ..simulators.graph_spaces import Graph
from ..simulators.gym_spaces import GymSpaces
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array, Observation, Spaces
from .policy import Policy

RUNNER_UP_CHANCE = 0.15


def batched[Function: Callable[..., Any]](function: Function) -> Function:
    """Marks a rule as written in array arithmetic, so that one call serves a whole batch of episodes.

    Its columns then have the shape (batch, choices), and its context fields the shape (batch, 1).
    """
    function.batched = True  # type: ignore[attr-defined]
    return function


def by_chance[Function: Callable[..., Any]](function: Function) -> Function:
    """Marks a batched rule as returning each action's probability, which logs and exact scores then use."""
    function.by_chance = True  # type: ignore[attr-defined]
    return batched(function)


class Fields:
    """What a rule sees: `seen.duration` or `seen["duration"]` for each named field, `seen.action_mask`, the
    Gymnasium observation as `seen.raw`, and the scenario's `seen.settings`. A rule that its domain declares
    `privileged` also has `seen.simulator`, and its `seen.rows` there."""

    def __init__(self, policy: RulePolicy, observation: Observation, rows: Any) -> None:
        self._policy, self._observation, self._rows = policy, observation, rows

    def __getattr__(self, name: str) -> Any:
        policy = self._policy
        if (batch := policy.skipping) and (name in batch.costly or name in ("context", "candidates", "raw")):
            batch.skip_costly(False)
            policy.skipping, self._observation = None, batch.observation.take(self._rows)
        context, candidates, mask = self._observation
        columns, fields = self._policy.columns, self._policy.fields
        if name in columns:
            return candidates[..., columns[name]]
        if name in fields:
            return context[:, fields[name], None] if context.ndim == 2 else context[fields[name]]
        whole = {"action_mask": mask, "candidates": candidates, "context": context}
        if name in whole:
            return whole[name]
        if (link_columns := self._policy.spaces.link_columns) and name in (*link_columns, "neighbours", "paths"):
            graph = Graph.inside(context)
            return (
                graph.links[..., link_columns.index(name)] if name in link_columns else getattr(graph, name).astype(int)
            )
        if name == "settings":
            return self._policy.problem
        if name == "simulator" and self._policy.batch:
            return self._policy.batch.simulator(self._rows)
        if name == "rows" and self._policy.batch:
            return self._rows
        if name in ("simulator", "rows") and self._policy.privileged:
            raise InputError("This rule reads the simulator's hidden state, which is not to be had here.")
        if name == "raw":
            return self._policy.spaces.to_gymnasium(self._observation)
        if name in self._policy._keyed:
            return self.raw[name]
        raise AttributeError(
            str(unknown("field", name, [*columns, *fields, *self._policy._keyed, "action_mask", "raw"]))
        )

    def __getitem__(self, key: str | int) -> Any:
        return getattr(self, key) if isinstance(key, str) else self.context[..., key]

    def noise(self) -> Array:
        """A uniform draw for each action (or control), from the policy's own stream for this episode."""
        mask = self._observation.mask
        draws = self._policy.noise(np.atleast_1d(self._rows), mask.shape[-1] or len(self._policy.spaces.low))
        return draws if mask.ndim == 2 else draws[0]


class RulePolicy(Policy):
    """A rule returns an action, or a score for each action: the best legal score wins, the first if they tie."""

    def __init__(
        self,
        function: Callable[..., Any],
        spaces: Spaces,
        settings: Mapping[str, Any],
        problem: Any = None,
        privileged: bool = False,
    ) -> None:
        self.function, self.spaces, self.settings = function, spaces, settings
        self.privileged = privileged
        self.batch: Batch | None = None
        self.skipping: Batch | None = None  # the batch, while it leaves out its costly fields
        self.problem = problem  # the scenario's settings
        self.columns = {name: index for index, name in enumerate(spaces.columns)}
        self.fields = {name: index for index, name in enumerate(spaces.context)}
        self._batched = getattr(function, "batched", False)
        self._by_chance = getattr(function, "by_chance", False)
        self._keyed = spaces.observes.get("keys", []) if isinstance(spaces, GymSpaces) else []
        self._composite = isinstance(spaces, GymSpaces) and spaces.acts["kind"] != "Discrete"

    def attach(self, scenario: Any, batch: Batch, episodes: Episodes) -> None:
        self.batch = batch if self.privileged else None
        self.skipping = batch if batch.costly and self._batched else None
        batch.skip_costly(self.skipping is not None)

    def act(self, observation: Observation, rows: Array) -> Array:
        if self._by_chance:
            cumulative = self._ask_chances(observation, rows).cumsum(1)
            return (cumulative > self.noise(rows, 1) * cumulative[:, -1:]).argmax(1)
        if self._batched:
            answer = self.function(Fields(self, observation, rows), **self.settings)
            return self._choose(answer, observation.mask, rows)
        actions = self.spaces.blank_actions(len(rows))
        for index, row in enumerate(rows):
            answer = self.function(self._view(observation.take(index), row), **self.settings)
            if np.shape(answer) != (self.spaces.choices,) or self._composite:
                answer = self.spaces.action_from_gymnasium(answer) if answer is not None else None
            actions[index] = self._choose(
                np.array([answer]), observation.mask[index : index + 1], rows[index : index + 1]
            )[0]
        return actions

    def probabilities(self, observation: Observation, step: int) -> Array | None:
        if options := self.spaces.options:
            self.begin((rows := np.arange(len(observation.mask))).astype(np.uint64))
            chosen = self.act(observation, rows)[..., None] == np.arange(options)
            return (
                np.full(chosen.shape, 1 / options) if self.function is random else None if self.stochastic else chosen
            )
        if self.function is random:
            return observation.mask / observation.mask.sum(1, keepdims=True)
        if self._by_chance:
            return self._ask_chances(observation, np.arange(len(observation.mask)))
        return super().probabilities(observation, step)

    def last_chances(self, observation: Observation, actions: Array, step: int) -> Array | None:
        return self._chances if self._by_chance else super().last_chances(observation, actions, step)

    def _ask_chances(self, observation: Observation, rows: Array) -> Array:
        chances = self.function(Fields(self, observation, rows), **self.settings) * observation.mask
        if not ((chances >= 0).all() and (chances.sum(1) > 0).all()):
            raise JobError("The rule's chances must not be negative, and some legal action must have one.")
        self._chances = chances / chances.sum(1, keepdims=True)
        return self._chances

    def _view(self, observation: Observation, row: int) -> Any:
        """Where an env neither names its fields nor masks its actions, a rule gets the env's own observation."""
        if isinstance(self.spaces, GymSpaces) and not (self.fields or self.spaces.masked or self._keyed):
            return self.spaces.to_gymnasium(observation)
        return Fields(self, observation, row)

    def _choose(self, answer: Any, mask: Array, rows: Array) -> Array:
        answer, size = np.asarray(answer), len(mask)
        controls, picks = len(self.spaces.low) and (mask.shape[1] or len(self.spaces.low)), self.spaces.picks
        if options := self.spaces.options:
            if answer.shape == (*mask.shape, options):
                return answer.argmax(2)
            if answer.dtype.kind in "iu" and answer.size in (1, mask.shape[1], mask.size):
                return np.broadcast_to(answer.reshape(-1, min(answer.size, mask.shape[1])), mask.shape).astype(np.int64)
            raise JobError(f"A rule must return an action for each member of the team, not {str(answer)[:200]}.")
        if answer.dtype.kind in "biuf" and picks:
            if answer.shape == mask.shape and (picks < mask.shape[1] or answer.dtype.kind == "f"):
                if np.isnan(answer[mask]).any():
                    raise JobError("The rule gave a legal action the score nan.")
                return np.argsort(np.where(mask, -answer.astype(float), np.inf), axis=1, kind="stable")[:, :picks]
            if answer.dtype.kind in "iu" and answer.size in (picks, size * picks):
                return np.broadcast_to(answer.reshape(-1, picks), (size, picks)).astype(np.int64)
        elif answer.dtype.kind in "biuf":
            if controls and answer.size in (controls, size * controls):
                return np.broadcast_to(answer.reshape(-1, controls), (size, controls))
            if answer.shape == mask.shape:
                actions = _best_legal(scores := np.ascontiguousarray(answer, np.float64), mask)
                if actions.min() < 0:
                    raise JobError("The rule gave a legal action the score nan.")
                return self._vary(actions, scores, mask, rows) if self.sampling else actions
            if not controls and answer.size in (1, size) and (answer.dtype.kind != "f" or (answer % 1 == 0).all()):
                return np.broadcast_to(answer.ravel(), size).astype(np.int64)
        wanted = (
            f"{controls} controls"
            if controls
            else f"{f'{picks} indexes' if picks else 'an index'} or {mask.shape[1]} scores"
        )
        raise JobError(f"A rule must return {wanted}, not {str(answer[0] if answer.ndim else answer)[:200]}.")

    def _vary(self, best: Array, scores: Array, mask: Array, rows: Array) -> Array:
        """Now and then takes the runner-up, unless the rule has ruled that out with a score of minus infinity."""
        others = mask & (scores > -np.inf)
        others[np.arange(len(best)), best] = False
        second = _best_legal(scores, others)
        return np.where((second >= 0) & (self.noise(rows, 1)[:, 0] < RUNNER_UP_CHANCE), second, best)


@jit
def _best_legal(scores: Array, mask: Array) -> Array:
    best = np.full(len(mask), -1)
    for row in range(len(mask)):
        for choice in range(mask.shape[1]):
            if mask[row, choice]:
                if np.isnan(scores[row, choice]):
                    return np.full(len(mask), -1)
                if best[row] < 0 or scores[row, choice] > scores[row, best[row]]:
                    best[row] = choice
    return best


@batched
def random(seen: Fields) -> Array:
    """Any legal action, with equal chances."""
    spaces = seen._policy.spaces
    if spaces.options:
        return (seen.noise() * spaces.options).astype(np.int64)
    if spaces.acting == "weights":  # evenly over all that add up to 1 at most
        sizes = -np.log1p(-seen.noise())
        signs = np.where(seen.noise() < -spaces.low[0] / 2, -1, 1)
        return signs * sizes / (sizes.sum(1, keepdims=True) + 1)
    if spaces.choices:
        return seen.noise()
    low, high = np.nan_to_num(spaces.low, neginf=-1.0), np.nan_to_num(spaces.high, posinf=1.0)
    return low + seen.noise() * (high - low)
