"""Passengers and cars as SimPy processes. A subclass controls the cars. Time is in seconds."""

import math
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from rlapps import Array, SimPyModel

from .layout import ANSWERED, ARRIVALS, FLOOR, HALTED, HEADING, IDLE, LOAD, PRESSED, QUEUE, READY, RIDERS
from .settings import BuildingSettings

Process = Generator[simpy.Event, Any, Any]
TRAFFIC_MEMORY = 60.0  # the time over which boardings are averaged
POWERS = {"wait": 1, "squared": 2, "cubed": 3}


@dataclass(slots=True)
class Passenger:
    arrival: float
    origin: int
    destination: int
    entering: float  # how long that takes
    leaving: float
    boarded: float = math.inf
    delivered: float = math.inf
    car: int = -1


class Car:
    def __init__(self, number: int, state: Array) -> None:
        self.number, self.state = number, state
        self.floor, self.heading, self.load = 0, 1, 0
        self.riders: dict[int, list[Passenger]] = {}  # by destination
        self.path = [(0.0, 0)]  # the times and floors at which it starts or stops moving
        state[HEADING] = state[HALTED] = 1


class Building(SimPyModel):
    """An episode lasts until the building is empty, or until `overtime` after the last arrival."""

    settings: BuildingSettings
    recorded_episodes = 3

    def arrive(self, passenger: Passenger) -> Iterable[simpy.Event]:
        """Puts a new passenger in a queue."""
        raise NotImplementedError

    def depart(self, car: Car) -> Process:
        """Takes people in, waits until the halted car has somewhere to go, and returns its heading."""
        raise NotImplementedError

    def halts(self, car: Car) -> Process:
        """Returns whether the car stops at the floor that it is about to pass."""
        raise NotImplementedError

    objectives = ("waiting", "energy")  # the reward, and minus the floors that the cars move
    floors_moved = 0

    def start(self) -> None:
        settings, traffic = self.settings, self.settings.traffic
        replayed = traffic.days and self.split == "test"
        trips = list(traffic.days.values())[self.episode] if replayed else traffic.draw(self.stream("arrivals"))
        transfers = np.ones((2, len(trips.time)))
        if settings.transfers_vary:
            transfers = self.stream("transfers").gamma(20, 1 / 20, transfers.shape).clip(0.6, 6)
        columns = (column.tolist() for column in (*trips, *transfers * settings.transfer_time))
        self.passengers, self.arrival_times = [Passenger(*one) for one in zip(*columns, strict=True)], trips.time
        self.horizon = trips.time.max(initial=0) + settings.overtime
        self.undelivered = len(self.passengers)
        self.states = np.zeros((settings.cars, RIDERS + settings.floors))
        self.halls = np.zeros((4, 2, settings.floors))
        self.halls[PRESSED] = -1
        self.timings = np.array(
            [settings.floor_time, settings.stop_time, settings.turn_time, settings.transfer_time, settings.capacity]
        )
        self.cars = [Car(number, state) for number, state in enumerate(self.states)]
        self.answered = self.halls[ANSWERED]
        self._power, self._riding = POWERS[settings.cost], 0
        self._moments = [0.0] * 4  # the sums of the powers 0 to 3 of the waiting people's arrival times
        self._boardings = self._boardings_at = 0.0
        self.env.process(self._arrivals())
        for car in self.cars:
            self.env.process(self._drive(car))

    @property
    def total_reward(self) -> float:
        """Costs accrue in continuous time: the waiting people's, so far, follow from the moments of their arrivals."""
        now, (count, first, second, third) = self.env.now, self._moments
        if self._power == 1:
            waiting = count * now - first
        elif self._power == 2:
            waiting = (count * now - 2 * first) * now + second
        else:
            waiting = (((count * now - 3 * first) * now + 3 * second) * now - third) / 3
        return super().total_reward - waiting

    @property
    def traffic(self) -> float:
        """Recent boardings a minute, which a controller knows from the cars' weight."""
        return self._boardings * math.exp((self._boardings_at - self.env.now) / TRAFFIC_MEMORY)

    def _count(self, passenger: Passenger, change: int) -> None:
        moments, arrival = self._moments, passenger.arrival
        moments[0] += change
        moments[1] += change * arrival
        moments[2] += change * arrival * arrival
        moments[3] += change * arrival * arrival * arrival

    def _arrivals(self) -> Process:
        env, halls = self.env, self.halls
        for passenger in self.passengers:
            if passenger.arrival > env.now:
                yield env.timeout(passenger.arrival - env.now)
            direction = int(passenger.destination > passenger.origin)
            halls[QUEUE, direction, passenger.origin] += 1
            halls[ARRIVALS, direction, passenger.origin] += passenger.arrival
            self._count(passenger, 1)
            yield from self.arrive(passenger)

    def totals(self) -> tuple[float, float]:
        return self.total_reward, -self.floors_moved

    def _drive(self, car: Car) -> Process:
        env, settings, state = self.env, self.settings, car.state
        half_stop, floor_time = settings.stop_time / 2, settings.floor_time
        while True:
            heading = yield from self.depart(car)
            delay = half_stop + settings.turn_time * (heading != car.heading)
            car.path.append((env.now + delay, car.floor))
            car.heading = state[HEADING] = heading
            state[HALTED] = state[IDLE] = 0
            while True:
                car.floor = state[FLOOR] = car.floor + heading
                state[READY] = env.now + delay + floor_time
                self.floors_moved += 1
                yield env.timeout(delay + floor_time)
                if (yield from self.halts(car)):
                    break
                delay = 0
            car.path.append((env.now, car.floor))
            yield from self._let_out(car, env.now + half_stop)

    def _let_out(self, car: Car, time: float) -> Process:
        leaving = car.riders.pop(car.floor, ())
        for passenger in leaving:
            time = passenger.delivered = time + passenger.leaving
        car.state[HALTED], car.state[READY], car.state[RIDERS + car.floor] = 1, time, 0
        self._carry(car, -len(leaving))
        yield self.env.timeout(time - self.env.now)
        self.undelivered -= len(leaving)
        if not self.undelivered:
            self.finish()

    def _carry(self, car: Car, people: int) -> None:
        car.load = car.state[LOAD] = car.load + people
        if self.settings.riding_cost:
            self._riding += people
            self.set_reward_rate(-self.settings.riding_cost * self._riding)

    def board(self, car: Car, queue: deque[Passenger], direction: int) -> Process:
        """Takes in the queue, and those who join it meanwhile, until the car is full."""
        env, state, halls, floor = self.env, car.state, self.halls, car.floor
        state[IDLE] = 0
        while people := min(len(queue), self.settings.capacity - car.load):
            time, arrivals, cost = env.now, 0.0, 0.0
            for _ in range(people):
                passenger = queue.popleft()
                passenger.boarded, passenger.car = time, car.number
                cost += (time - passenger.arrival) ** self._power
                time, arrivals = time + passenger.entering, arrivals + passenger.arrival
                car.riders.setdefault(passenger.destination, []).append(passenger)
                state[RIDERS + passenger.destination] += 1
                self._count(passenger, -1)
            halls[QUEUE, direction, floor] -= people
            halls[ARRIVALS, direction, floor] -= arrivals
            self.add_reward(-cost / 3 if self._power == 3 else -cost)
            self._boardings, self._boardings_at = self.traffic + people * 60 / TRAFFIC_MEMORY, env.now
            self._carry(car, people)
            state[READY], state[HEADING] = time, 2 * direction - 1
            yield env.timeout(time - env.now)

    def _times(self) -> Array:
        """Each passenger's arrival, boarding and delivery; infinite for what has not happened."""
        return np.array([(one.arrival, one.boarded, one.delivered) for one in self.passengers]).reshape(-1, 3).T

    def measure(self) -> dict[str, float]:
        """Whoever is stranded counts as waiting, or riding, until the end."""
        arrival, boarded, delivered = self._times() if self.passengers else np.zeros((3, 1))
        waits = np.where(np.isinf(boarded), self.env.now, boarded) - arrival
        return {
            "wait": waits.mean(),
            "squared_wait": np.square(waits).mean(),
            "system_time": (np.where(np.isinf(delivered), self.env.now, delivered) - arrival).mean(),
            "wait_p95": np.quantile(waits, 0.95),
            "over_60s": (waits > 60).mean(),
            "floors_travelled": sum(np.abs(np.diff([floor for _, floor in car.path])).sum() for car in self.cars),
            "stranded": np.isinf(delivered).sum(),
        }

    def tables(self) -> dict[str, dict[str, Array]]:
        """Floors and cars count from 1."""
        times = self._times()
        people = dict(zip(("arrival", "boarded", "delivered"), np.where(np.isinf(times), np.nan, times), strict=True))
        for name in ("origin", "destination", "car"):
            people[name] = np.array([getattr(one, name) + 1 for one in self.passengers], int)
        car, time, floor = zip(*((one.number + 1, *point) for one in self.cars for point in one.path), strict=True)
        return {
            "passengers": people,
            "cars": {"car": np.array(car), "time": np.array(time), "floor": np.array(floor) + 1},
        }
