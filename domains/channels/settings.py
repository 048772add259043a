"""The network and its traffic."""

from functools import cached_property
from pathlib import Path

import numpy as np

from rlapps import Array, Settings, setting

from .grid import Grid, hexagonal_grid, read_grid


class ChannelSettings(Settings):
    file: Path | None = setting(None, "An interference graph, in place of the rows and columns")
    calls_per_hour: float = setting(200, "New calls in the mean cell", "calls an hour", ge=1, le=10_000)
    call_minutes: float = setting(3, "A call's mean length", "minutes", gt=0, le=1000)
    rows: int = setting(7, "Rows of cells", ge=1, le=40)
    columns: int = setting(7, "Columns of cells", ge=1, le=40)
    channels: int = setting(70, "Channels", ge=1, le=1000)
    unevenness: float = setting(0, "How far a cell's load may be from the mean, as a share of it", ge=0, le=1)
    rush: float = setting(0, "How far the load swings about its mean in each scored time, as a share", ge=0, le=1)
    handoffs: float = setting(0, "The share of calls that move to an adjacent cell at their end", ge=0, le=1)
    handoff_minutes: float = setting(1, "How long such a call then lasts on average", "minutes", gt=0, le=1000)
    drop_cost: float = setting(0.1, "The penalty for a dropped hand-off, beyond its lost minutes", "call minutes", ge=0)
    failures_per_hour: float = setting(0, "Failures of a channel in all cells; its calls are dropped", ge=0, le=1000)
    repair_minutes: float = setting(20, "A failure's mean length", "minutes", gt=0, le=10_000)
    warm_up: float = setting(30, "Time from the empty network until scoring starts", "minutes", ge=0, le=10_000)
    minutes: float = setting(60, "Scored time in a test or validation episode", "minutes", gt=0, le=10_000)
    training_minutes: float = setting(30, "The whole length of a training episode", "minutes", gt=0, le=10_000)

    @cached_property
    def grid(self) -> Grid:
        return read_grid(self.file) if self.file else hexagonal_grid(self.rows, self.columns)

    @cached_property
    def demand(self) -> Array:
        """Each cell's load over the mean. Multiples of the golden ratio scatter busy and quiet cells evenly."""
        demand = 1 + self.unevenness * (2 * (np.arange(1, len(self.grid.names) + 1) ** 2 * (1 + 5**0.5) / 2 % 1) - 1)
        return demand / demand.mean()
