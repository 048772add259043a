"""Crites and Barto's control (1996): each car decides alone whether to stop or to continue."""

from collections import deque
from collections.abc import Iterable

import simpy

from rlapps import Spaces

from .building import Building, Car, Passenger, Process
from .car_view import FIELDS, HIDDEN, LOOKAHEAD, describe_car, describe_queues
from .layout import DOWN, HEADING, IDLE, PRESSED, UP
from .settings import DownPeakSettings

STOP, CONTINUE = 0, 1  # for an idle car: stay, go


class StopOrContinue(Building):
    """A car must stop for its riders and, rising, for up calls. It does not reverse with riders, collect where another
    car is collecting, or stop when full. It is asked at down calls; when empty, at every floor; and when idle, whenever
    a button is pressed or a car sets off."""

    costly = LOOKAHEAD

    @classmethod
    def describe(cls, settings: DownPeakSettings) -> Spaces:
        return Spaces.discrete(FIELDS, 2).with_hidden(HIDDEN)

    @classmethod
    def count_agents(cls, settings: DownPeakSettings) -> int:
        return settings.cars

    def start(self) -> None:
        super().start()
        self.queues: list[list[deque[Passenger]]] = [[deque() for _ in range(self.settings.floors)] for _ in (DOWN, UP)]
        self.calls: set[tuple[int, int]] = set()  # the directions and floors where people wait with no car stopping
        self._collecting: dict[Car, int] = {}  # the direction that a stopping car will take people in
        self._news, self._asleep = self.env.event(), 0

    def arrive(self, passenger: Passenger) -> Iterable[simpy.Event]:
        direction, floor = int(passenger.destination > passenger.origin), passenger.origin
        queue = self.queues[direction][floor]
        queue.append(passenger)
        if len(queue) == 1 and not self.answered[direction, floor]:
            self._press(direction, floor)
        return ()

    def _press(self, direction: int, floor: int) -> None:
        self.halls[PRESSED, direction, floor] = self.queues[direction][floor][0].arrival
        self.calls.add((direction, floor))
        self._wake()

    def _wake(self) -> None:
        if self._asleep:
            self._news.succeed()
            self._news, self._asleep = self.env.event(), 0

    def _answer(self, car: Car, direction: int) -> bool:
        if (direction, car.floor) not in self.calls:
            return False
        self.calls.remove((direction, car.floor))
        self.answered[direction, car.floor], self._collecting[car] = 1, direction
        return True

    def _ask(self, car: Car) -> simpy.Event:
        self.deciding, self.agent = car, car.number
        self.observe_again()
        return self.decide()

    def observe_again(self) -> None:
        car, now, traffic, context = self.deciding.number, self.env.now, self.traffic, self.observation.context
        describe_car(car, now, traffic, self.states, self.halls, self.timings, context, not self.skipping)
        if self.split == "train":
            describe_queues(car, now, self.states, self.halls, self.arrival_times, self.hidden)

    def halts(self, car: Car) -> Process:
        floor, direction = car.floor, int(car.heading > 0)
        leaving = len(car.riders.get(floor, ()))
        staying, called = car.load - leaving, (direction, floor) in self.calls
        if staying == self.settings.capacity or (staying and not leaving and not called):
            return False
        bound = leaving or floor in (0, self.settings.floors - 1) or (called and direction == UP)
        if not bound and (yield self._ask(car)) == CONTINUE:
            return False
        if not self._answer(car, direction) and not staying:
            self._answer(car, 1 - direction)
        return True

    def depart(self, car: Car) -> Process:
        floor = car.floor
        while True:
            if car not in self._collecting:
                any(self._answer(car, direction) for direction in ((int(car.heading > 0),) if car.load else (UP, DOWN)))
            if (direction := self._collecting.pop(car, None)) is not None:
                yield from self.board(car, self.queues[direction][floor], direction)
                self.answered[direction, floor], self.halls[PRESSED, direction, floor] = 0, -1
                if self.queues[direction][floor]:
                    self._press(direction, floor)
            if car.load:
                heading = 1 if next(iter(car.riders)) > floor else -1
                break
            # Free to go either way, it goes up. With no call, it may still leave the lobby to wait above.
            heading = 1 if not floor or any(called > floor for _, called in self.calls) else -1
            car.state[IDLE], car.state[HEADING] = 1, heading
            if self.calls and self._asleep == len(self.cars) - 1:  # all the others have refused
                break
            if (self.calls or not floor) and (yield self._ask(car)) == CONTINUE:
                break
            self._asleep += 1
            yield self._news
        self._wake()
        return heading
