"""What stopping and continuing would each cost if nobody else arrived, compiled; in the spirit of the rule ESA."""

import numpy as np

from rlapps import Array, jit

from .layout import (
    ANSWERED,
    ARRIVALS,
    DOWN,
    FLOOR,
    FLOOR_TIME,
    HALTED,
    HEADING,
    IDLE,
    PRESSED,
    QUEUE,
    READY,
    STOP_TIME,
    UP,
)
from .routes import predict

FLEET_COST = 10.0  # square seconds for each second until a car is free, for the sake of those who have yet to arrive
PASSES = 3
NOBODY = -1


@jit
def guess_queues(now: float, traffic: float, halls: Array) -> tuple[Array, Array]:
    """`halls` and trips as a controller would expect them, from the buttons' ages and the recent traffic."""
    guess, top = halls.copy(), halls.shape[2] - 1
    trips = np.zeros((1, top + 1, top + 1))
    for floor in range(top + 1):
        trips[0, floor, 0] = trips[0, floor, top - (top - floor) // 3] = 1
        for direction in (DOWN, UP):
            pressed = halls[PRESSED, direction, floor]
            later = (now - pressed) * (traffic + 2) / 60 / top
            guess[QUEUE, direction, floor] = (1 + later) * (pressed >= 0)
            guess[ARRIVALS, direction, floor] = (pressed + later * (now + pressed) / 2) * (pressed >= 0)
    return guess, trips


@jit
def action_costs(me: int, now: float, cars: Array, halls: Array, trips: Array, timings: Array) -> tuple[float, float]:
    """The sums of squared waits if the car stops and if it continues, with the queues shared out by local search."""
    floors, here, fleet = halls.shape[2], int(cars[me, FLOOR]), cars.copy()
    assigned, arrivals = np.empty((len(cars), 2, floors)), np.empty((1, 2, floors))
    left, owners, costs = np.empty((3, floors)), np.empty((2, floors), np.int64), np.empty(len(cars))

    def cost_of(car: int) -> float:
        prediction = predict(car, now, fleet, assigned, arrivals, trips, timings, left, (0, 0))
        return prediction[1] + FLEET_COST * prediction[3]

    stopping = continuing = 0.0
    for stops in (True, False):
        collects = stops and halls[QUEUE, DOWN, here] > 0 and not halls[ANSWERED, DOWN, here]
        fleet[me, HEADING] = -1 if collects else cars[me, HEADING]
        if stops:
            fleet[me, READY], fleet[me, HALTED] = now + timings[STOP_TIME] / 2, 1
        else:
            fleet[me, READY] = now + timings[FLOOR_TIME] + cars[me, HALTED] * timings[STOP_TIME] / 2
            fleet[me, FLOOR], fleet[me, HALTED] = here + cars[me, HEADING], 0
        assigned[:], owners[:], calls = 0, NOBODY, 0
        for direction in (DOWN, UP):
            for floor in range(floors):
                arrivals[0, direction, floor] = halls[ARRIVALS, direction, floor] / max(
                    halls[QUEUE, direction, floor], 1.0
                )
        for car in range(len(cars)):
            floor = int(fleet[car, FLOOR])
            for direction in (DOWN, UP):
                answering = fleet[car, HALTED] and not fleet[car, IDLE] and halls[ANSWERED, direction, floor]
                if (collects and direction == DOWN if car == me else answering) and owners[direction, floor] == NOBODY:
                    assigned[car, direction, floor], owners[direction, floor] = (
                        halls[QUEUE, direction, floor],
                        len(cars),
                    )
            costs[car] = cost_of(car)
        for _ in range(PASSES):
            changes = 0
            for floor in range(floors - 1, -1, -1):
                for direction in (DOWN, UP):
                    people, owner = halls[QUEUE, direction, floor], owners[direction, floor]
                    if not people or owner == len(cars) or halls[ANSWERED, direction, floor]:
                        continue
                    least, best = np.inf, owner
                    if owner != NOBODY:
                        assigned[owner, direction, floor], with_it = 0, costs[owner]
                        costs[owner] = cost_of(owner)
                        least = with_it - costs[owner]
                    for car in range(len(cars)):
                        if car != owner:
                            assigned[car, direction, floor] = people
                            added = cost_of(car) - costs[car]
                            assigned[car, direction, floor] = 0
                            if added < least:
                                least, best = added, car
                    assigned[best, direction, floor], owners[direction, floor] = people, best
                    costs[best] += least
                    calls, changes = calls + (owner == NOBODY), changes + (best != owner)
            if calls < 2 or not changes:
                break
        stopping, continuing = costs.sum() if stops else stopping, costs.sum()
    return stopping, continuing
