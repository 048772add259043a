"""The steps of one update, recorded as the policy takes them."""

import numpy as np

from rlapps import Array, Batch

from ..experience import Stream
from ..networks.actors import Actor
from ..networks.critic import Critic
from ..networks.encoder import Inputs
from ..networks.view import View
from .advantages import advantages


class Trajectories:
    """Call `choose`, step the batch, call `record`; and `close` at the end."""

    def __init__(self, batch: Batch, view: View, actor: Actor, rng: np.random.Generator) -> None:
        self.batch, self.view, self.actor, self.rng = batch, view, actor, rng
        self.size = 0
        self._inputs: list[Inputs] = []
        self._steps: list[tuple[Array, ...]] = []
        self._cut_short: list[tuple[Array, ...]] = []  # which steps, and the seen and hidden states that they led to

    @classmethod
    def gather(cls, stream: Stream, view: View, actor: Actor, rng: np.random.Generator, horizon: int) -> Trajectories:
        """The next `horizon` steps of every row of a stream."""
        steps, rows = cls(stream.batch, view, actor, rng), np.arange(stream.batch.size)
        for step in range(horizon):
            ended = stream.step(steps.choose(rows))
            steps.record(last=step == horizon - 1)
            if len(ended):
                stream.restart(ended)
        steps.close()
        return steps

    def choose(self, rows: Array) -> Array:
        """Samples actions for these rows, and returns actions for the whole batch."""
        batch, actor = self.batch, self.actor
        inputs = self.view.of(batch, rows, learn=True)
        self._inputs.append(inputs)
        self._hidden = batch.hidden[rows]
        self._rows, self._actions = rows, actor.sample(actor.infer(inputs), self.rng)
        actions = batch.spaces.blank_actions(batch.size)
        actions[rows] = actor.to_env(self._actions)
        return actions

    def record(self, last: bool = False) -> None:
        """`last` says that the rollout stops here, although episodes go on."""
        batch, rows = self.batch, self._rows
        cut = ~batch.live[rows] | last
        self._steps.append((rows, self._actions, self._hidden, batch.reward[rows], batch.elapsed[rows], cut))
        if len(short := (cut & ~batch.terminated[rows]).nonzero()[0]):
            state = self.view.of(batch, rows[short]).state
            self._cut_short.append((self.size + short, state, batch.hidden[rows[short]]))
        self.size += len(rows)

    def close(self) -> None:
        self.inputs = Inputs.join(self._inputs)
        self.rows, self.actions, self.hidden, self.rewards, self.elapsed, self.cut = map(
            np.concatenate, zip(*self._steps, strict=True)
        )

    def estimate(self, critic: Critic | None, discount_rate: float, trace: float | Array) -> tuple[Array, Array]:
        """Each step's advantage and value target. Time discounts them, not the count of steps."""
        values, beyond = np.zeros(self.size, np.float32), np.zeros(self.size, np.float32)
        if critic:
            parts = (slice(first, first + 4096) for first in range(0, self.size, 4096))
            values = np.concatenate([critic.values(self.inputs.state[part], self.hidden[part]) for part in parts])
            if self._cut_short:
                steps, states, hidden = map(np.concatenate, zip(*self._cut_short, strict=True))
                beyond[steps] = critic.values(states, hidden)
        discounts = np.exp(-discount_rate * self.elapsed)
        estimates = advantages(self.rows, self.rewards, discounts, values, self.cut, beyond, np.full(self.size, trace))
        return estimates, estimates + values
