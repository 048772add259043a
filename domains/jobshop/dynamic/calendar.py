"""When a machine is down."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

Stops = list[tuple[float, float]]


class Calendar:
    """Planned stops, and breakdowns that come by the clock, whatever the machine does. Time only moves forward."""

    def __init__(self, planned: Stops, rng: np.random.Generator, to_failure: float, to_repair: float) -> None:
        self._stops = heapq.merge(sorted(planned), self._breakdowns(rng, to_failure, to_repair) if to_failure else ())
        self._next = next(self._stops, (math.inf, math.inf))
        self.past: Stops = []

    @staticmethod
    def _breakdowns(rng: np.random.Generator, to_failure: float, to_repair: float) -> Iterator[tuple[float, float]]:
        time = 0.0
        while True:
            up, down = rng.exponential([to_failure, to_repair]).tolist()
            yield time + up, (time := time + up + down)

    def end_of(self, time: float, work: float) -> float:
        """When work that starts at `time` ends. With no work: when the machine is next up."""
        while self._next[0] < time + work or self._next[0] <= time:
            start, end = self._next
            work, time = work - max(start - time, 0), max(end, time)
            self.past.append(self._next)
            self._next = next(self._stops, (math.inf, math.inf))
        return time + work
