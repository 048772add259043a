"""Ways to gather experience that survive a checkpoint: a stream of steps, or whole episodes in shared worlds."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from rlapps import Array, Batch, Episodes, Training


class Stream:
    """A batch whose rows start a fresh training episode as soon as one ends.

    A running simulator cannot always be saved, so a checkpoint holds each row's episode and actions, and replays them.
    """

    def __init__(self, training: Training, size: int, stagger: bool = False) -> None:
        """With `stagger`, the first episodes are cut short at different steps. Where all episodes are equally long, the
        rows would otherwise stay in step, and each short rollout would show only one stage of the task."""
        self._cut_at = np.full(size, np.inf)
        if stagger:
            self._cut_at[1:] = np.arange(1, size) / size * training.sample.episode_steps
        self._staggering = stagger
        self.training, self.batch = training, training.batch(size)
        self.episodes = training.episodes(size)
        self.history: deque[Array] = deque()
        self.batch.reset(np.arange(size), self.episodes)

    def step(self, actions: Array) -> Array:
        """Returns the rows that ended. They show their last observation until `restart`."""
        self.batch.step(actions)
        self.history.append(actions)
        if self._staggering:
            cut = self.batch.live & (self.batch.status["steps"] >= self._cut_at)
            self.batch.truncated[cut], self.batch.live[cut] = True, False
            self._cut_at[~self.batch.live] = np.inf
            self._staggering = bool(np.isfinite(self._cut_at).any())
        return (~self.batch.live).nonzero()[0]

    def restart(self, rows: Array) -> None:
        fresh = self.training.episodes(len(rows))
        self.episodes.numbers[rows], self.episodes.keys[rows] = fresh.numbers, fresh.keys
        self.batch.reset(rows, fresh)
        for _ in range(len(self.history) - self.batch.status["steps"].max()):
            self.history.popleft()

    def arrays(self) -> dict[str, Array]:
        return {
            "numbers": self.episodes.numbers,
            "keys": self.episodes.keys,
            "steps": self.batch.status["steps"],
            "cut_at": self._cut_at,
            "history": np.array(self.history),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.episodes = Episodes("train", arrays["numbers"].copy(), arrays["keys"].copy())
        self.history, self._cut_at = deque(arrays["history"].copy()), arrays["cut_at"].copy()
        self.batch.live[:] = False
        for age in range(len(self.history), -1, -1):
            rows = np.flatnonzero(arrays["steps"] == age)
            self.batch.reset(rows, self.episodes.take(rows))
            if age:
                self.batch.step(self.history[-age])


class SharedWorlds:
    """Groups of rows that play the same training episode, so that luck cancels out when they are compared."""

    def __init__(self, training: Training, group: int, most_worlds: int, updates: int, shared: bool = True) -> None:
        """It takes fewer worlds at a time where episodes are long, so that the budget still makes `updates` updates.

        Unless `shared`, every row has a world of its own.
        """
        self.sharing = group if shared else 1
        self.training, self.group, self.most_worlds, self.updates = training, group, most_worlds, updates
        self.batch: Batch = training.batch(group * most_worlds)
        self.episode_steps = training.sample.episode_steps

    def begin(self) -> Array:
        """Starts fresh worlds, and returns their rows: row `world * group + member`."""
        affordable = self.training.steps / (self.updates * self.group * self.episode_steps)
        worlds = int(np.clip(affordable, 1, self.most_worlds))
        self.rows = np.arange(worlds * self.group)
        episodes = self.training.episodes(len(self.rows) // self.sharing)
        self._worth, self._weight = np.zeros(self.batch.size), np.ones(self.batch.size)
        self.batch.reset(self.rows, episodes.take(self.rows // self.sharing))
        return self.rows

    def step(self, actions: Array) -> Array:
        """Returns the rows that go on."""
        self.batch.step(actions)
        if self.training.discounts_objective:
            self._worth += self._weight * self.batch.reward
            self._weight *= np.exp(-self.training.discount_rate * self.batch.elapsed)
        return self.batch.live.nonzero()[0]

    def finish(self, alike: bool = True) -> tuple[Array, int]:
        """Each return's lead on its world's mean, in standard deviations, as (worlds, group); and the steps used.

        With `alike`, each world has its own deviation. That suits worlds of any size, but plays down rare losses.
        """
        status = self.batch.status[self.rows]
        self.episode_steps = float(status["steps"].mean())
        returns = (self._worth[self.rows] if self.training.discounts_objective else status["total"]).reshape(
            -1, self.group
        )
        lead = returns - returns.mean(1, keepdims=True)
        noise_floor = 1e-9 * np.abs(returns).max(1, keepdims=True) + 1e-30
        return lead / np.maximum(lead.std(1 if alike else None, keepdims=True), noise_floor), int(status["steps"].sum())

    def arrays(self) -> dict[str, Array]:
        return {"episode_steps": np.array(self.episode_steps)}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.episode_steps = float(arrays["episode_steps"])


class Variables:
    """A loop's own arrays, which a checkpoint saves and restores in place."""

    def __init__(self, *arrays: Array) -> None:
        self._arrays = arrays

    def arrays(self) -> dict[str, Array]:
        return {str(index): array for index, array in enumerate(self._arrays)}

    def load(self, arrays: Mapping[str, Array]) -> None:
        for index, array in enumerate(self._arrays):
            array[...] = arrays[str(index)]
