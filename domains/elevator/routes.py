"""Predicts a car's journeys if nobody else arrives, compiled. Call assignment and looking ahead both use it."""

import numpy as np

from rlapps import Array, jit, lean_jit

from .layout import (
    CAPACITY,
    DOWN,
    FLOOR,
    FLOOR_TIME,
    HALTED,
    HEADING,
    IDLE,
    LOAD,
    READY,
    RIDERS,
    STOP_TIME,
    TRANSFER_TIME,
    TURN_TIME,
    UP,
)  # fmt: skip

# A row for each car. Times are in seconds; "others" are the car's riders and the people assigned to it before.
COLUMNS = (
    "eta",  # until it would collect this call
    "ride",  # the newcomer's time in the car
    "delay_waiting",  # added to the others' waits
    "delay_riding",  # added to the others' time in the car
    "added_squares",  # the root of what is added to the squared waits of all, counted from their arrivals
    "added_time",  # added until the car is free
    "added_stops",
    "busy_time",  # until it would be free without this call
    "distance",  # in floors
    "approaching",  # it is idle, or will pass the floor in the call's direction
    "idle",
    "idle_at_lobby",
    "load",  # as a share of the capacity
    "assigned",  # the people that it has yet to collect, as the same share
    "crowding",  # the sum over the other cars of 1 / (1 + distance), if they head the same way
    "lobby_time",  # until it would be free at the lobby, with this call
    "added_lobby_time",
)
CONTEXT = ("up", "height", "at_lobby", "traffic", "idle_cars", "calls")
NONE = 1e-9  # fewer people than this are nobody
ABOARD = 2
SWEEPS = 6  # the most round trips that are predicted


@lean_jit
def predict(
    car: int, now: float, cars: Array, assigned: Array, arrivals: Array, trips: Array, timings: Array, left: Array,
    watched: tuple[int, int],
) -> tuple[float, float, float, float, float, float, float]:  # fmt: skip
    """Sweeps until the car's riders and the people `assigned` to it, (cars, directions, floors), are delivered.

    `arrivals` has their mean arrival times, and `trips` how each floor's people divide among destinations; either may
    have one entry for all cars. `left`, (3, floors), is scratch space. Returns the sums of the waits to come, of the
    squared whole waits and of the times in the car; then the time until the car is free, its stops, its last floor,
    and the time until it collects at the `watched` direction and floor.
    """
    floors, plan = assigned.shape[2], min(car, len(trips) - 1)
    waiting, lowest, highest = 0.0, floors, -1
    for floor in range(floors):
        left[DOWN, floor], left[UP, floor] = assigned[car, DOWN, floor], assigned[car, UP, floor]
        left[ABOARD, floor] = cars[car, RIDERS + floor]
        if left[DOWN, floor] + left[UP, floor]:
            waiting, lowest, highest = waiting + left[DOWN, floor] + left[UP, floor], min(lowest, floor), floor
    floor, heading, halted, load = (
        int(cars[car, FLOOR]),
        int(cars[car, HEADING]),
        cars[car, HALTED] > 0,
        cars[car, LOAD],
    )
    time, half_stop, transfer = max(cars[car, READY] - now, 0.0), timings[STOP_TIME] / 2, timings[TRANSFER_TIME]
    waits = squares = deliveries = stops = collected = 0.0
    for _ in range(SWEEPS * 2 * floors):
        if load + waiting <= NONE:
            break
        leaving, turning = left[ABOARD, floor], False
        left[ABOARD, floor], load = 0, load - leaving
        if (
            load <= NONE
            and left[int(heading > 0), floor] <= NONE
            and (floor >= highest if heading > 0 else floor <= lowest)
        ):
            heading, turning = -heading, True
        direction = int(heading > 0)
        entering = min(left[direction, floor], timings[CAPACITY] - load)
        if not halted and (leaving > NONE or entering > NONE or turning):
            time, stops, halted = time + half_stop, stops + 1, True
        time += leaving * transfer
        deliveries += leaving * time
        if entering > NONE:
            waits += entering * time
            squares += entering * (now + time - arrivals[plan, direction, floor]) ** 2
            collected = time if (direction, floor) == watched else collected
            first, last, total = (floor + 1) * direction, floors if direction else floor, 0.0
            for other in range(first, last):
                total += trips[plan, floor, other]
            for other in range(first, last):
                left[ABOARD, other] += entering / total * trips[plan, floor, other]
            left[direction, floor] -= entering
            time, load, waiting = time + entering * transfer, load + entering, waiting - entering
            while lowest <= highest and left[DOWN, lowest] + left[UP, lowest] <= NONE:
                lowest += 1
            while lowest <= highest and left[DOWN, highest] + left[UP, highest] <= NONE:
                highest -= 1
        if load + waiting > NONE:
            time += halted * half_stop + turning * timings[TURN_TIME] + timings[FLOOR_TIME]
            floor, halted = min(max(floor + heading, 0), floors - 1), False
    collected = time if left[watched] > NONE else collected
    deliveries += (load + waiting) * time
    waits, squares = waits + waiting * time, squares + waiting * time**2
    return waits, squares, deliveries - waits, time, stops, float(floor), collected


@lean_jit
def enter(
    car: int, origin: int, destination: int, arrival: float, assigned: Array, arrivals: Array, trips: Array
) -> None:
    """Adds one person to a car's plan."""
    direction = int(destination > origin)
    assigned[car, direction, origin] += 1
    arrivals[car, direction, origin] += (arrival - arrivals[car, direction, origin]) / assigned[car, direction, origin]
    trips[car, origin, destination] += 1


@jit
def describe_call(
    origin: int, destination: int, arrival: float, now: float, traffic: float, cars: Array, assigned: Array,
    arrivals: Array, trips: Array, timings: Array, context: Array, candidates: Array,
) -> None:  # fmt: skip
    call, capacity = (int(destination > origin), origin), timings[CAPACITY]
    left = np.empty((3, assigned.shape[2]))
    for car in range(len(cars)):
        state, row = cars[car], candidates[car]
        waits, squares, rides, busy, stops, end, _ = predict(
            car, now, cars, assigned, arrivals, trips, timings, left, call
        )
        kept = arrivals[car, call[0], origin]
        enter(car, origin, destination, arrival, assigned, arrivals, trips)
        after = predict(car, now, cars, assigned, arrivals, trips, timings, left, call)
        assigned[car, call[0], origin] -= 1
        trips[car, origin, destination] -= 1
        arrivals[car, call[0], origin] = kept

        ride = timings[STOP_TIME] + 2 * timings[TRANSFER_TIME] + abs(destination - origin) * timings[FLOOR_TIME]
        for floor in range(min(origin, destination) + 1, max(origin, destination)):
            ride += timings[STOP_TIME] * (
                state[RIDERS + floor] + assigned[car, call[0], floor] + trips[car, origin, floor] > 0
            )
        heading, offset = 2 * call[0] - 1, origin - state[FLOOR]
        row[0], row[1], row[2], row[3] = after[6], ride, after[0] - waits - after[6], after[2] - rides - ride
        row[4], row[5], row[6], row[7] = np.sqrt(max(after[1] - squares, 0.0)), after[3] - busy, after[4] - stops, busy
        row[8], row[9] = abs(offset), state[IDLE] > 0 or (state[HEADING] == heading and offset * heading >= 0)
        row[10], row[11] = state[IDLE], state[IDLE] * (state[FLOOR] == 0)
        row[12], row[13], row[14] = state[LOAD] / capacity, assigned[car].sum() / capacity, 0
        for other in range(len(cars)):
            if other != car and cars[other, HEADING] == state[HEADING]:
                row[14] += 1 / (1 + abs(cars[other, FLOOR] - state[FLOOR]))
        row[15] = after[3] + after[5] * timings[FLOOR_TIME] + (after[5] > 0) * timings[STOP_TIME]
        row[16] = row[15] - busy - end * timings[FLOOR_TIME] - (end > 0) * timings[STOP_TIME]
    context[0], context[1], context[2] = call[0], origin / (assigned.shape[2] - 1), origin == 0
    context[3], context[4], context[5] = traffic / len(cars), cars[:, IDLE].mean(), assigned.sum() / len(cars)
