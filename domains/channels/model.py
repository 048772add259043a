"""Singh and Bertsekas' cellular network (1997), as a SimPy model. Time is in minutes."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from rlapps import Array, SimPyModel, Spaces

from .settings import ChannelSettings
from .spectrum import (
    COLUMNS,
    CONTEXT,
    HANDED_OFF,
    NEW_CALL,
    NOWHERE,
    TOTALS,
    add_cells,
    describe,
    empty_spectrum,
    occupy,
    switch,
)

BLOCK = 1024  # calls drawn at a time
DROPPED = -1
WAVES = np.arange(1, 4)  # where the load is in its cycle is told by this many sines and cosines
TICK = 0.1  # minutes between updates of the hidden fields
Process = Generator[simpy.Event, Any, None]


@dataclass(slots=True)
class Call:
    cell: int
    channel: int


class CellularNetwork(SimPyModel):
    """On an arrival, choose a channel or refuse. On a departure, choose which of the cell's channels to free: its call
    moves to the channel that was hung up. The reward rate is the number of calls in progress."""

    settings: ChannelSettings
    continuing = True

    @classmethod
    def describe(cls, settings: ChannelSettings) -> Spaces:
        hidden = ["failed_channels", *(f"load_{kind}_{wave}" for kind in ("cos", "sin") for wave in WAVES)]
        changing = settings.rush or settings.failures_per_hour
        return Spaces.candidates(settings.channels + 1, COLUMNS, CONTEXT).with_hidden(hidden if changing else [])

    def start(self) -> None:
        settings, grid = self.settings, self.settings.grid
        self.warm_up = 0.0 if self.split == "train" else settings.warm_up
        self.horizon = settings.training_minutes if self.split == "train" else settings.warm_up + settings.minutes
        neighbours = (grid.reach >= 0).sum(1)
        weights = np.column_stack([settings.demand, neighbours / neighbours.max()])
        self.network = empty_spectrum(grid, settings.channels), grid.reach, weights, np.zeros(len(TOTALS))
        add_cells(*self.network)
        self.calls: dict[tuple[int, int], Call] = {}
        self.offered, self.blocked = [0] * len(weights), [0] * len(weights)
        self.dropped = self.failed = 0
        # The load is lowest when scoring starts. Training episodes are short, so they start anywhere in the cycle.
        self.quietest = self.stream("cycle").uniform(0, settings.minutes) if self.split == "train" else self.warm_up
        if self.split == "train" and len(self.hidden):
            self.env.process(self._write_hidden())
        self.env.process(self._arrivals())
        if settings.failures_per_hour:
            self.env.process(self._failures())

    def _traffic(self) -> Iterator[tuple[float, int, float, float, float]]:
        """Each call's time, cell and length; a draw that decides on its hand-off; and its length after that."""
        settings, cells, time = self.settings, len(self.offered), 0.0
        while True:
            peak = settings.calls_per_hour * (1 + settings.rush) * cells
            times = time + self.stream("arrivals").exponential(60 / peak, BLOCK).cumsum()
            rng, time = self.stream("cells"), times[-1]
            places = (
                rng.choice(cells, BLOCK, p=settings.demand / cells)
                if settings.unevenness
                else rng.integers(cells, size=BLOCK)
            )
            lengths = self.stream("durations").exponential(settings.call_minutes, BLOCK)
            moves, rests = (
                self.stream("handoffs").random(BLOCK),
                self.stream("rests").exponential(settings.handoff_minutes, BLOCK),
            )
            load = 1 - settings.rush * np.cos(2 * np.pi * (times - self.quietest) / settings.minutes)
            kept = self.stream("thinning").random(BLOCK) * (1 + settings.rush) < load
            yield from zip(*(column[kept].tolist() for column in (times, places, lengths, moves, rests)), strict=True)

    def _arrivals(self) -> Process:
        env, refuse, handoffs, adjacent = (
            self.env,
            self.settings.channels,
            self.settings.handoffs,
            self.settings.grid.adjacent,
        )
        for time, cell, length, move, rest in self._traffic():
            yield env.timeout(max(time - env.now, 0))
            describe(*self.network, cell, NEW_CALL, NOWHERE, *self.observation)
            channel = yield self.decide()
            if time >= self.warm_up:
                self.offered[cell] += 1
                self.blocked[cell] += channel == refuse
            if channel != refuse:
                moving = move < handoffs and adjacent[cell]
                moving_to = adjacent[cell][int(move / handoffs * len(adjacent[cell]))] if moving else NOWHERE
                env.process(self._talk(self._connect(cell, channel), length, moving_to, rest))

    def _connect(self, cell: int, channel: int) -> Call:
        call = self.calls[cell, channel] = Call(cell, channel)
        self._occupy(cell, channel, 1)
        return call

    def _talk(self, call: Call, length: float, moving_to: int, rest: float) -> Process:
        yield self.env.timeout(length)
        if call.channel == DROPPED:
            return
        describe(*self.network, call.cell, call.channel, moving_to, *self.observation)
        freed = yield self.decide()
        moved = self.calls.pop((call.cell, freed))
        if moved is not call:
            moved.channel = call.channel
            self.calls[call.cell, call.channel] = moved
        self._occupy(call.cell, freed, -1)
        if moving_to != NOWHERE:
            describe(*self.network, moving_to, HANDED_OFF, NOWHERE, *self.observation)
            if (channel := (yield self.decide())) == self.settings.channels:
                self.dropped += self.env.now >= self.warm_up
                self.add_reward(-self.settings.drop_cost)
            else:
                yield from self._talk(self._connect(moving_to, channel), rest, NOWHERE, 0)

    def _failures(self) -> Process:
        rng, settings = self.stream("failures"), self.settings
        outages: dict[int, simpy.Process] = {}
        while True:
            yield self.env.timeout(rng.exponential(60 / settings.failures_per_hour))
            channel, length = int(rng.integers(settings.channels)), rng.exponential(settings.repair_minutes)
            if channel not in outages or not outages[channel].is_alive:
                outages[channel] = self.env.process(self._outage(channel, length))

    def _outage(self, channel: int, length: float) -> Process:
        for cell in range(len(self.offered)):
            if call := self.calls.pop((cell, channel), None):
                call.channel, self.dropped = DROPPED, self.dropped + (self.env.now >= self.warm_up)
                self._occupy(cell, channel, -1)
        switch(*self.network, channel, 1)
        self.failed += 1
        yield self.env.timeout(length)
        switch(*self.network, channel, -1)
        self.failed -= 1

    def _write_hidden(self) -> Process:
        while True:
            angles = 2 * np.pi * WAVES * (self.env.now - self.quietest) / self.settings.minutes
            self.hidden[:] = 10 * self.failed / self.settings.channels, *np.cos(angles), *np.sin(angles)
            yield self.env.timeout(TICK)

    def _occupy(self, cell: int, channel: int, change: int) -> None:
        occupy(*self.network, cell, channel, change)
        self.set_reward_rate(len(self.calls))

    def measure(self) -> dict[str, float]:
        offered, blocked = sum(self.offered), sum(self.blocked)
        can_drop = self.settings.handoffs or self.settings.failures_per_hour
        return {
            "blocking": blocked / max(offered, 1),
            "dropped": min(self.dropped / max(offered - blocked, 1), 1) if can_drop else np.nan,
        }

    def tables(self) -> dict[str, dict[str, Array]]:
        grid = self.settings.grid
        where = {"cell": grid.names, "x": grid.places[:, 0], "y": grid.places[:, 1]}
        if not self.settings.file:
            where["row"], where["column"] = np.divmod(grid.names, self.settings.columns)
        return {"cells": where | {"offered": np.array(self.offered), "blocked": np.array(self.blocked)}}
