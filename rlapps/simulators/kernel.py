"""The base for simulators whose time moves in steps, written as Numba functions over a batch of flat states."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .batch import Batch
from .randomness import Episodes
from .spaces import Array, Spaces


class Kernel(Batch):
    """A batch that is its own simulator.

    Write `__init__(self, settings, size, episodes)`, which calls `super().__init__(spaces, size)` and allocates the
    state; then `start`, `advance` and `measure`. `episodes` is a sample of what will be played, for sizing arrays.
    """

    # The arrays that hold the rows' whole state. Name them, and planners can look ahead in copies.
    state: Any = ()

    def __init__(self, spaces: Spaces, size: int) -> None:
        super().__init__(spaces, size)
        self.keys = np.zeros(size, np.uint64)  # for `rlapps.uniform` and `rlapps.normal`

    @classmethod
    def batch(cls, settings: Any, size: int, episodes: Episodes) -> Self:
        build: Callable[..., Self] = cls
        return build(settings, size, episodes)

    def reset(self, rows: Array, episodes: Episodes) -> None:
        self.keys[rows] = episodes.keys
        super().reset(rows, episodes)

    def copy_from(self, source: Kernel, rows: Array, keys: Array) -> None:
        """Our first rows become copies of these rows of `source`. With other `keys`, they draw other futures."""
        count, self.split = len(rows), source.split
        ours, theirs = ((*kernel.state, *kernel.observation, kernel.status) for kernel in (self, source))
        for copy, original in zip(ours, theirs, strict=True):
            original.take(rows, axis=0, out=copy[:count], mode="clip")
        self.keys[:count], self.live[count:] = keys, False
