"""Modern group control: each call is assigned to a car at once, and a car serves its calls in sweeps."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np
import simpy

from rlapps import Spaces

from .building import Building, Car, Passenger, Process
from .layout import DOWN, HEADING, IDLE
from .routes import COLUMNS, CONTEXT, describe_call, enter
from .settings import AssignmentSettings

ANY_CAR = -1


class CallAssignment(Building):
    """With hall buttons, a call is a floor and a direction, and people take the first car that opens for it. With
    destination control, a call is one person, who waits for the car that was named. A call that a full car leaves
    behind is assigned again."""

    settings: AssignmentSettings

    @classmethod
    def describe(cls, settings: AssignmentSettings) -> Spaces:
        return Spaces.candidates(settings.cars, COLUMNS, CONTEXT)

    def start(self) -> None:
        super().start()
        cars, floors = self.settings.cars, self.settings.floors
        self.queues: dict[tuple[int, int, int], deque[Passenger]] = defaultdict(deque)  # by car, direction and floor
        self.stops: list[set[tuple[int, int]]] = [set() for _ in self.cars]  # each car's calls
        self.plans = np.zeros((cars, 2, floors)), np.zeros((cars, 2, floors)), np.zeros((cars, floors, floors))
        self._boarding: set[tuple[int, int, int]] = set()  # the queues that are being taken in
        self._alarms: dict[int, simpy.Event] = {}  # of the idle cars

    def _line(self, car: int, direction: int, floor: int) -> tuple[int, int, int]:
        return car if self.settings.destination_control else ANY_CAR, direction, floor

    def arrive(self, passenger: Passenger) -> Iterable[simpy.Event]:
        if self.settings.destination_control:
            return self._assign(passenger)
        line = self._line(ANY_CAR, int(passenger.destination > passenger.origin), passenger.origin)
        self.queues[line].append(passenger)
        return self._assign(passenger) if len(self.queues[line]) == 1 and line not in self._boarding else ()

    def _assign(self, passenger: Passenger, full: Car | None = None) -> Process:
        origin, destination, direction = (
            passenger.origin,
            passenger.destination,
            int(passenger.destination > passenger.origin),
        )
        if not self.settings.destination_control:  # a guess: the lobby, or two thirds of the way to the top
            destination = origin + -(-2 * (self.settings.floors - 1 - origin) // 3) if direction else 0
        context, candidates, mask = self.observation
        describe_call(
            origin, destination, passenger.arrival, self.env.now, self.traffic, self.states, *self.plans, self.timings,
            context, candidates,
        )  # fmt: skip
        mask[:] = True
        if full and len(self.cars) > 1:
            mask[full.number] = False
        car = yield self.decide()
        line = self._line(car, direction, origin)
        if self.settings.destination_control:
            self.queues[line].append(passenger)
        if line not in self._boarding:
            enter(car, origin, destination, passenger.arrival, *self.plans)
            self.stops[car].add((direction, origin))
        if car in self._alarms:
            self._alarms.pop(car).succeed()

    def _cancel(self, direction: int, floor: int, car: Car) -> None:
        """The call is no longer this car's; nor, with hall buttons, any other's."""
        assigned, _, trips = self.plans
        for number in [car.number] if self.settings.destination_control else range(len(self.cars)):
            if (direction, floor) in self.stops[number]:
                self.stops[number].remove((direction, floor))
                assigned[number, direction, floor] = 0
                trips[number, floor, slice(floor, None) if direction else slice(floor)] = 0

    def _call_again(self, car: Car, direction: int) -> Process:
        self._cancel(direction, car.floor, car)
        queue = self.queues[self._line(car.number, direction, car.floor)]
        if self.settings.destination_control:
            # A carload is told other cars. The rest stay with this one, or a crowd would be reassigned at every trip.
            left = [queue.popleft() for _ in range(min(len(queue), self.settings.capacity))]
            for passenger in queue:
                enter(car.number, car.floor, passenger.destination, passenger.arrival, *self.plans)
                self.stops[car.number].add((direction, car.floor))
        else:
            left = [queue[0]] if queue else []
        for passenger in left:
            yield from self._assign(passenger, full=car)

    def _called_beyond(self, car: Car, heading: int) -> bool:
        return any((floor - car.floor) * heading > 0 for _, floor in self.stops[car.number])

    def _homes(self, car: Car) -> bool:
        return car.floor > 0 and car.number < round(self.settings.homing * len(self.cars))

    def halts(self, car: Car) -> Process:
        direction, stops = int(car.heading > 0), self.stops[car.number]
        if car.floor in car.riders:
            return True
        if (direction, car.floor) in stops:
            if car.load < self.settings.capacity:
                return True
            yield from self._call_again(car, direction)
        homing = not stops and direction == DOWN and self._homes(car)
        return not (car.load or homing or self._called_beyond(car, car.heading))

    def depart(self, car: Car) -> Process:
        stops, floor = self.stops[car.number], car.floor
        while True:
            onward = int(car.heading > 0)
            bound = car.load or self._called_beyond(car, car.heading)
            for direction in (onward,) if bound else (onward, 1 - onward):
                line = self._line(car.number, direction, floor)
                if self.queues.get(line) and line not in self._boarding:
                    self._cancel(direction, floor, car)
                    self._boarding.add(line)
                    yield from self.board(car, self.queues[line], direction)
                    self._boarding.remove(line)
                    yield from self._call_again(car, direction)
                    break
            if car.load:
                return 1 if next(iter(car.riders)) > floor else -1
            if stops:
                return car.heading if self._called_beyond(car, car.heading) else -car.heading
            if self._homes(car):
                return -1
            car.state[IDLE], car.state[HEADING] = 1, car.heading
            self._alarms[car.number] = self.env.event()
            yield self._alarms[car.number]
