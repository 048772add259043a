"""The base for simulators whose events come at their own times, written as ordinary SimPy."""

import math
from collections.abc import Generator, Mapping
from heapq import heappop
from typing import Any

import numpy as np
import simpy

from ..errors import InputError, JobError
from .batch import Batch
from .randomness import Episodes, Split, stream
from .spaces import Array, Observation, Spaces


class Decision(simpy.Event):
    """An event that never enters the queue: its process goes on at once, just as if it had called a rule."""

    def __init__(self, env: simpy.Environment) -> None:
        self.env, self.callbacks, self._ok = env, [], True


class Clock(simpy.Environment):
    """A SimPy environment that can pause for a decision between any two callbacks."""

    asked: Decision | None = None
    finished = False

    def __init__(self) -> None:
        super().__init__()
        # SimPy binds these once for speed, but not in a subclass.
        vars(self).update(timeout=self.timeout, process=self.process, event=self.event)

    def decisions(self, horizon: float) -> Generator[None, Any]:
        """Does what `run(until=horizon)` does, but yields at each decision and is sent the action."""
        queue = self._queue
        while queue and queue[0][0] < horizon and not self.finished:
            self._now, _, _, event = heappop(queue)
            callbacks, event.callbacks = event.callbacks, None  # type: ignore[assignment]
            for callback in callbacks:
                callback(event)
                while (decision := self.asked) is not None:
                    if not decision.callbacks:
                        raise JobError("A decision was not yielded. Write `action = yield self.decide(...)`.")
                    self.asked = None
                    decision._value = yield
                    decision.callbacks[0](decision)
            if not event._ok and not event.defused:
                raise event._value
        if horizon < math.inf and not self.finished:
            self._now = horizon


class SimPyModel:
    """One episode. Start processes on `self.env` in `start`; write `action = yield self.decide(...)` to choose.

    The episode ends at `horizon`, on `finish`, or when no event is left.
    """

    horizon: float = math.inf
    costly: tuple[str, ...] = ()  # fields that need not be written while `skipping`; then write `observe_again` too
    skipping = False
    episode: int  # its number within the split
    hidden: Array  # to be filled before a decision, if the spaces name hidden fields
    side_by_side = 20  # in an evaluation; more would fall out of the processor's cache
    objectives: tuple[str, ...] = ()  # see `totals`
    agent = 0  # who decides, where several take turns
    continuing = False  # True if the horizon only cuts the episode short, so that learners look beyond it

    def __init__(self, settings: Any, split: Split, key: int, spaces: Spaces, observation: Observation) -> None:
        self.settings, self.split, self.observation = settings, split, observation
        self.env = Clock()
        self._key, self._spaces = key, spaces
        self._streams: dict[str, np.random.Generator] = {}
        self._reported = self._earned = self._rate = self._accrued_at = self._reported_at = 0.0

    @classmethod
    def describe(cls, settings: Any) -> Spaces:
        """The spaces. Unless you override this, they are read off the model's first call of `decide`."""

        class FirstDecision(Exception):
            pass

        def capture(mask: Any = None, **fields: Any) -> None:
            raise FirstDecision(mask, fields)

        probe = cls(settings, "train", 0, Spaces(), Spaces().allocate(1).take(0))
        probe.decide = capture  # type: ignore[method-assign,assignment]
        probe.episode = 0
        probe.start()
        try:
            next(probe.env.decisions(probe.horizon), None)
        except FirstDecision as first:
            mask, fields = first.args
        else:
            raise InputError(f"{cls.__name__} never reaches `yield self.decide(...)`.")
        context = [name for name, value in fields.items() if np.ndim(value) == 0]
        if columns := [name for name in fields if name not in context]:
            return Spaces.candidates(len(fields[columns[0]]), columns, context)
        if mask is None:
            raise InputError(
                f"{cls.__name__}: give `decide` a mask with an entry for each action, or write `describe`."
            )
        return Spaces.discrete(context, len(mask), masked=True)

    @classmethod
    def batch(cls, settings: Any, size: int, episodes: Episodes) -> Batch:
        return ModelBatch(cls, settings, size)

    @classmethod
    def count_agents(cls, settings: Any) -> int:
        return 1

    def totals(self) -> tuple[float, ...]:
        """What the episode has earned so far for each of its `objectives`."""
        return ()

    def start(self) -> None:
        """Sets up the state and starts the processes."""
        raise NotImplementedError(f"{type(self).__name__} needs a `start` method.")

    def observe_again(self) -> None:
        """Writes the pending decision's observation anew."""

    def measure(self) -> Mapping[str, float]:
        """The domain's metrics, at the end of the episode. It may add a last reward, such as for unfinished work."""
        return {}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        """The domain's own records of the episode, each as columns by name."""
        return {}

    def finish(self) -> None:
        """Ends the episode now."""
        self.env.finished = True

    def stream(self, name: str) -> np.random.Generator:
        """The generator of one outside source. Draw all of an entity's attributes when it is created."""
        if name not in self._streams:
            self._streams[name] = stream(self._key, name)
        return self._streams[name]

    @property
    def total_reward(self) -> float:
        """The reward of the episode so far."""
        return self._earned + self._rate * (self.env._now - self._accrued_at)

    @property
    def reward_rate(self) -> float:
        return self._rate

    def add_reward(self, amount: float) -> None:
        self._earned += amount

    def set_reward_rate(self, rate: float) -> None:
        """From now on, reward accrues at this rate for each unit of time."""
        now = self.env._now
        self._earned += self._rate * (now - self._accrued_at)
        self._rate, self._accrued_at = rate, now

    def decide(self, mask: Any = None, **fields: Any) -> simpy.Event:
        """Asks the policy for an action; with one legal action, it answers at once.

        A field with a value for each action is a candidate column, and a single number is context. A hot model may
        pass nothing, and write into `self.observation` instead.
        """
        if fields or mask is not None:
            self._write(mask, fields)
        decision = Decision(self.env)
        legal = self.observation.mask.tobytes()  # several times faster to search than a small array
        if legal.count(1) == 1:
            decision.callbacks, decision._value = None, legal.index(1)  # type: ignore[assignment]
        else:
            self.env.asked = decision
        return decision

    def _write(self, mask: Any, fields: Mapping[str, Any]) -> None:
        spaces, (context, candidates, legal) = self._spaces, self.observation
        try:
            if mask is not None and len(mask) != len(legal):
                raise ValueError(f"the mask has {len(mask)} entries")
            legal[:] = True if mask is None else mask
            if len(fields) > len(spaces.context) + len(spaces.columns):
                raise ValueError(f"it has the fields {', '.join(fields)}")
            context[: len(spaces.context)] = [fields[name] for name in spaces.context]
            if spaces.columns:
                candidates.T[:] = [fields[name] for name in spaces.columns]
        except (KeyError, ValueError) as error:
            raise JobError(
                f"The observation at time {self.env.now:g} is outside its space ({error}). Give every `decide` the "
                f"fields {', '.join(spaces.columns + spaces.context)} and {spaces.choices} actions; pad and mask."
            ) from None

    def _collect(self) -> tuple[float, float]:
        """The reward earned and the time passed since the last call."""
        total, now = self.total_reward, self.env._now
        outcome = total - self._reported, now - self._reported_at
        self._reported, self._reported_at = total, now
        return outcome


class ModelBatch(Batch):
    """A fresh model for each episode, run from one decision to the next."""

    def __init__(self, model: type[SimPyModel], settings: Any, size: int) -> None:
        self.objectives, self.agents = model.objectives, model.count_agents(settings)
        super().__init__(model.describe(settings), size)
        self._totals = np.zeros_like(self.parts)
        self._model, self._settings, self._blank = model, settings, self.spaces.allocate(1).take(0)
        self.costly, self._skipping = model.costly, False
        self.models: dict[int, SimPyModel] = {}
        self._metrics: dict[int, Mapping[str, float]] = {}
        self._runs: dict[int, Generator[None, Any]] = {}

    def start(self, rows: Array, episodes: Episodes) -> None:
        for row, number, key in zip(rows.tolist(), episodes.numbers.tolist(), episodes.keys.tolist(), strict=True):
            view = self.observation.take(row)
            view.context[:], view.candidates[:], view.mask[:] = self._blank
            model = self.models[row] = self._model(self._settings, episodes.split, key, self.spaces, view)
            model.episode, model.hidden, model.skipping = number, self.hidden[row], self._skipping
            self._totals[row] = 0
            model.start()
            self._runs[row] = model.env.decisions(model.horizon)
            next(self._runs[row], None)  # An episode with no decision at all ends in its first step.

    def advance(self, actions: Array) -> None:
        chosen = actions.tolist() if actions.ndim == 1 else actions.copy()
        for row, live in enumerate(self.live.tolist()):
            if live:
                model = self.models[row]
                try:
                    self._runs[row].send(chosen[row])
                except StopIteration:
                    (self.truncated if model.continuing else self.terminated)[row] = True
                    self._metrics[row] = model.measure()  # first, as it may settle the last costs
                self.reward[row], self.elapsed[row] = model._collect()

    def reward_parts(self) -> Array:
        """Since the last call, as few steps need them."""
        before = self._totals.copy()
        for row, model in self.models.items():
            self._totals[row] = model.totals()
        return self._totals - before

    def skip_costly(self, skipping: bool) -> None:
        self._skipping = skipping
        for row, model in self.models.items():
            model.skipping = skipping
            if self.live[row] and model.env.now < model.horizon and not (skipping or model.env.finished):
                model.observe_again()

    def simulator(self, row: int) -> SimPyModel:
        return self.models[row]

    def measure(self, row: int) -> Mapping[str, float]:
        return self._metrics[row]

    def tables(self, row: int) -> Mapping[str, Mapping[str, Any]]:
        return self.models[row].tables()
