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
    STARVED,
    TOTALS,
    USABLE,
    add_cells,
    describe,
    empty_spectrum,
    occupy,
    switch,
)

BLOCK = 1024  # calls drawn at a time
DROPPED = -1
Process = Generator[simpy.Event, Any]


@dataclass(slots=True)
class Call:
    cell: int
    channel: int
    hazard: float  # the rate at which it ends


class CellularNetwork(SimPyModel):
    """On an arrival, choose a channel or refuse. On a departure, choose which of the cell's channels to free: its call
    moves to the channel that was hung up. The reward rate is the number of calls in progress."""

    settings: ChannelSettings
    continuing = True

    @classmethod
    def describe(cls, settings: ChannelSettings) -> Spaces:
        return Spaces.candidates(settings.channels + 1, COLUMNS, CONTEXT).with_hidden(["luck_calls", "failed_channels"])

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
        self.dropped = 0
        self.training = self.split == "train"
        self.hidden[:] = self.luck = self.counted_at = self.hazard = 0.0
        # Training holds the load at a busy level. Under a swing that it cannot see, a learner takes a crowded network
        # for a good one, as it foretells more calls.
        self.rush = 0 if self.training else settings.rush
        self.calls_per_hour = settings.calls_per_hour * (1 + (settings.rush - self.rush) / 2)
        self.env.process(self._arrivals())
        if settings.failures_per_hour:
            self.env.process(self._failures())

    def _traffic(self) -> Iterator[tuple[float, int, float, float, float]]:
        """Each call's time, cell and length; a draw that decides on its hand-off; and its length after that."""
        settings, cells, time = self.settings, len(self.offered), 0.0
        while True:
            peak = self.calls_per_hour * (1 + self.rush) * cells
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
            load = 1 - self.rush * np.cos(2 * np.pi * (times - self.warm_up) / settings.minutes)
            kept = self.stream("thinning").random(BLOCK) * (1 + self.rush) < load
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
            if self.training:
                self._count_luck(self.observation.context.item(USABLE) > 0)
            channel = yield self.decide()
            if time >= self.warm_up:
                self.offered[cell] += 1
                self.blocked[cell] += channel == refuse
            if channel != refuse:
                moving = move < handoffs and adjacent[cell]
                moving_to = adjacent[cell][int(move / handoffs * len(adjacent[cell]))] if moving else NOWHERE
                call = self._connect(cell, channel, self.settings.call_minutes)
                env.process(self._talk(call, length, moving_to, rest))

    def _connect(self, cell: int, channel: int, mean_length: float) -> Call:
        call = self.calls[cell, channel] = Call(cell, channel, 1 / mean_length)
        self.hazard += call.hazard
        self._occupy(cell, channel, 1)
        return call

    def _talk(self, call: Call, length: float, moving_to: int, rest: float) -> Process:
        yield self.env.timeout(length)
        if call.channel == DROPPED:
            return
        if self.training:
            self._count_luck(-1)
        self.hazard -= call.hazard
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
                call = self._connect(moving_to, channel, self.settings.handoff_minutes)
                yield from self._talk(call, rest, NOWHERE, 0)

    def _failures(self) -> Process:
        rng, settings = self.stream("failures"), self.settings
        outages: dict[int, simpy.Process] = {}
        while True:
            yield self.env.timeout(rng.exponential(60 / settings.failures_per_hour))
            channel, length = int(rng.integers(settings.channels)), rng.exponential(settings.repair_minutes)
            if channel not in outages or not outages[channel].is_alive:
                outages[channel] = self.env.process(self._outage(channel, length))

    def _outage(self, channel: int, length: float) -> Process:
        self._count_luck(0)
        for cell in range(len(self.offered)):
            if call := self.calls.pop((cell, channel), None):
                call.channel, self.dropped = DROPPED, self.dropped + (self.env.now >= self.warm_up)
                self.hazard -= call.hazard
                self._occupy(cell, channel, -1)
        switch(*self.network, channel, 1)
        self.hidden[1] += 1
        yield self.env.timeout(length)
        self._count_luck(0)
        switch(*self.network, channel, -1)
        self.hidden[1] -= 1

    def _count_luck(self, change: int) -> None:
        """Keeps the calls that could start, less those that ended, beyond what was to be expected."""
        now, starting = self.env.now, self.calls_per_hour / 60 * (len(self.offered) - self.network[3].item(STARVED))
        self.luck += change - (starting - self.hazard) * (now - self.counted_at)
        self.hidden[0], self.counted_at = self.luck, now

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
