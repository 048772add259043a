"""Batches that stand for others: one that changes what a learner sees or earns, and one that only has spaces."""

from ..errors import InputError
from .batch import Batch
from .randomness import Episodes
from .spaces import Array, Spaces


class Wrapper(Batch):
    """Passes everything on. With other `spaces`, write `show`, which fills in the observation."""

    def __init__(self, inner: Batch, spaces: Spaces | None = None) -> None:
        super().__init__(spaces or inner.spaces, inner.size)
        self.inner, self.hidden = inner, inner.hidden
        if spaces is None:
            self.observation = inner.observation

    def show(self) -> None:
        """Called after each reset and each step."""

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.inner.reset(rows, episodes)
        self.show()

    def advance(self, actions: Array) -> None:
        self.inner.live[:] = self.live
        self.inner.step(actions)
        for name in ("reward", "elapsed", "terminated", "truncated"):
            self.status[name] = self.inner.status[name]
        self.show()


class Idle(Batch):
    def start(self, rows: Array, episodes: Episodes) -> None:
        raise InputError("There is no simulator to play on here.")

    def advance(self, actions: Array) -> None:
        """It is never started."""
