"""The dynamic shop as a SimPy model. A free machine chooses from its queue."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np
import simpy

from rlapps import Array, SimPyModel, Spaces, unknown

from ..instance import Instance
from .calendar import Calendar, Stops
from .queues import COLUMNS, CONTEXT, JOB, MACHINE, NOBODY, SHOWN, describe_queue, join, take
from .settings import DOWNTIME, DynamicSettings

Process = Generator[simpy.Event, Any]
MEAN_DURATION = 25.0
PICTURED_JOBS = 40  # of a random shop


class DynamicShop(SimPyModel):
    """The reward rate is minus the weight of the scored jobs that are overdue."""

    settings: DynamicSettings
    durations: Array

    @classmethod
    def describe(cls, settings: DynamicSettings) -> Spaces:
        cls._planned_stops(settings)
        return Spaces.candidates(SHOWN, COLUMNS, CONTEXT)

    @staticmethod
    def _planned_stops(settings: DynamicSettings) -> dict[str, Stops]:
        named = [instance.machine_names for instance in settings.test_set] or [np.arange(settings.machines)]
        stops: dict[str, Stops] = {str(name).lower(): [] for names in named for name in names}
        for match in filter(None, map(DOWNTIME.fullmatch, settings.downtime)):
            if (name := match[1].strip().lower()) not in stops:
                raise unknown("machine in downtime", match[1], stops)
            stops[name].append((float(match[2]), float(match[3])))
        return stops

    def start(self) -> None:
        settings = self.settings
        self.instance = settings.test_set[self.episode] if self.split == "test" and settings.test_set else None
        due, weight = self._load(self.instance) if self.instance else self._draw()
        work = self.durations.sum(1)
        self.jobs = np.zeros(len(work), JOB)
        self.jobs["length"], self.jobs["left"], self.jobs["weight"] = (self.routes >= 0).sum(1), work, weight
        self.jobs["due"] = np.where(np.isnan(due), self.release + settings.due_factor * work, due)
        self.machines = np.zeros(len(self.names), MACHINE)
        self.machines["first"] = NOBODY
        self._arrays = self.jobs, self.machines, self.routes, self.durations
        self.starts, self.ends = np.full((2, *self.routes.shape), np.nan)
        self._overdue: dict[int, float] = {}  # with their weights
        self._done: set[int] = set()
        self._waiting = [0] * len(self.names)
        self._alarms: dict[int, simpy.Event] = {}  # of the idle machines
        planned, to_failure = self._planned_stops(settings), settings.time_to_failure or 0
        self.calendars = [
            Calendar(
                planned.get(str(name).lower(), []),
                self.stream(f"breakdowns {machine}"),
                to_failure,
                settings.time_to_repair,
            )
            for machine, name in enumerate(self.names)
        ]
        self.env.process(self._arrivals())
        for machine in range(len(self.names)):
            self.env.process(self._work(machine))

    def _load(self, instance: Instance) -> tuple[Any, Any]:
        ticks, orders = instance.ticks, instance.orders
        self.routes, self.durations = instance.routes[..., 0].astype(np.int64), instance.durations[..., 0] / ticks
        self.release, self.names, self.unit = instance.release / ticks, instance.machine_names, instance.unit / ticks
        self.scored = range(instance.jobs)
        return (orders.due / ticks, orders.weight) if orders else (np.nan, 1)

    def _draw(self) -> tuple[Any, Any]:
        settings, self.continuing = self.settings, self.split == "train"
        self.scored = (
            range(settings.training_jobs)
            if self.continuing
            else range(settings.warm_up, settings.warm_up + settings.jobs)
        )
        shape = self.scored.stop + settings.jobs * (not self.continuing), settings.machines
        self.release = self.stream("arrivals").exponential(MEAN_DURATION / settings.utilisation, shape[0]).cumsum()
        self.routes, rng = self.stream("routes").random(shape).argsort(1), self.stream("durations")
        self.durations = (
            rng.integers(1, 50, shape) * 1.0
            if settings.durations == "uniform"
            else rng.exponential(MEAN_DURATION, shape)
        )
        self.names, self.unit = np.arange(settings.machines), MEAN_DURATION
        if self.continuing:
            self.horizon = self.release[-1]
        return np.nan, 1

    def _arrivals(self) -> Process:
        env, release, due = self.env, self.release.tolist(), self.jobs["due"].tolist()
        for job in np.argsort(self.release, kind="stable").tolist():
            if release[job] > env.now:
                yield env.timeout(release[job] - env.now)
            if job in self.scored:
                self.add_reward(self.jobs[job].weight * min(due[job] - env.now, 0))
                env.timeout(max(due[job] - env.now, 0)).callbacks.append(partial(self._fall_due, job))
            self._route(job)

    def _fall_due(self, job: int, _: simpy.Event) -> None:
        if job not in self._done:
            self._overdue[job] = weight = float(self.jobs[job].weight)
            self.set_reward_rate(self.reward_rate - weight)

    def _route(self, job: int) -> None:
        machine = join(job, self.env.now, *self._arrays)
        if machine != NOBODY:
            self._waiting[machine] += 1
            if machine in self._alarms:
                self._alarms.pop(machine).succeed()
        elif job in self.scored:
            self._done.add(job)
            self.set_reward_rate(self.reward_rate + self._overdue.pop(job, 0))
            if len(self._done) == len(self.scored):
                self.finish()

    def _work(self, machine: int) -> Process:
        env, calendar, waiting = self.env, self.calendars[machine], self._waiting
        while True:
            if not waiting[machine]:
                self._alarms[machine] = env.event()
                yield self._alarms[machine]
            if (up := calendar.end_of(env.now, 0)) > env.now:
                self.machines[machine].free = up
                yield env.timeout(up - env.now)
            place, now = 0, env.now
            if waiting[machine] > 1:
                describe_queue(machine, now, self.unit, *self._arrays, *self.observation)
                place = yield self.decide()
            waiting[machine] -= 1
            job, position, duration = take(machine, place, now, self.jobs, self.machines, self.durations)
            end = calendar.end_of(now, duration)
            yield env.timeout(end - now)
            self.starts[job, position], self.ends[job, position] = now, end
            self._route(job)

    def measure(self) -> dict[str, float]:
        """A job that a training episode cuts short counts as done at the cut."""
        scored = np.array(self.scored)
        jobs = self.jobs[scored]
        done = np.nan_to_num(self.ends[scored, jobs["length"] - 1], nan=self.env.now)
        lateness = (done - jobs["due"]).clip(min=0)
        return {
            "tardiness": (jobs["weight"] * lateness).mean(),
            "flow_time": (done - self.release[scored]).mean(),
            "late": (lateness > 1e-9).mean(),
        }

    def _schedule(self, shown: Array) -> dict[str, Array]:
        job, position = shown.nonzero()
        names = self.instance.orders.names[job] if self.instance and self.instance.orders else job
        where = {"job": names, "operation": position, "machine": self.names[self.routes[shown]]}
        return where | {"start": self.starts[shown], "end": self.ends[shown]}

    def progress(self, row: int) -> dict[str, Array]:
        return self._schedule(self.ends > self.env.now - PICTURED_JOBS * self.unit)

    def tables(self) -> dict[str, dict[str, Array]]:
        """The whole schedule of an instance; of a random shop, the first scored jobs'."""
        shown = self.routes >= 0
        if not self.instance:
            shown[: self.scored.start] = shown[min(self.scored.start + PICTURED_JOBS, self.scored.stop) :] = False
        stops = [(machine, *stop) for machine, calendar in enumerate(self.calendars) for stop in calendar.past]
        machine, start, end = np.array(stops).reshape(-1, 3).T
        return {
            "schedule": self._schedule(shown),
            "downtime": {"machine": self.names[machine.astype(int)], "start": start, "end": end},
        }
