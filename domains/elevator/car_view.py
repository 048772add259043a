"""What a deciding car sees, compiled: the buttons and their ages, and the other cars, all relative to itself."""

import numpy as np

from rlapps import Array, jit, lean_jit, squash

from .layout import (
    ANSWERED,
    ARRIVALS,
    CAPACITY,
    DOWN,
    FLOOR,
    FLOOR_TIME,
    HALTED,
    HEADING,
    IDLE,
    LOAD,
    PRESSED,
    QUEUE,
    READY,
    RIDERS,
    STOP_TIME,
    TRANSFER_TIME,
    TURN_TIME,
    UP,
)  # fmt: skip
from .lookahead import action_costs, guess_queues

# Times are in seconds and distances in floors. A call is a lit button that no car is stopping for.
FIELDS = (
    "idle",
    "rising",  # for an idle car: it would go up
    "empty",
    "load",  # as a share of the capacity
    "height",  # as a share of the building's
    "traffic",  # recent boardings a minute, for each car
    "call_here",
    "age_here",
    "calls_above", "ages_above", "oldest_above",
    "exposed_above",  # how much later than this car the others would reach those calls, summed
    "calls_below", "ages_below", "oldest_below", "exposed_below",
    "next_call",  # the distance to the nearest call ahead; 0 if there is none
    "next_age",
    "top_call",  # how far above this car the highest call is
    "lobby_age",
    "rival_time",  # until the first other car could collect here
    "second_rival_time",
    "empty_above", "loaded_above", "empty_below", "loaded_below", "idle_cars",
    "nearness_above",  # the sum over the other cars above of 1 / (1 + distance)
    "nearness_below",
    "nearness_empty",  # the same for the empty cars, on either side
    # Calls are dealt to the empty cars in three ways. These say how far ahead this car's is: 0 if here, negative if
    # behind, and NO_CALL if it has none.
    "oldest_call",  # the oldest first, each to the nearest car
    "highest_call",
    "sector_call",  # each car takes the highest in its own zone
    "sector_home",  # how far ahead the middle of that zone is
    # The squared waits to come if nobody else arrived, with the queues guessed from the buttons' ages.
    "stop_gain",  # how much lower they are after stopping than after continuing, squashed into (-1, 1)
    "stop_gain_share",  # the same, as a share of both
    "backlog",  # the root of the lower
)  # fmt: skip
HIDDEN = (
    "queue_above",
    "queue_here",
    "queue_below",
    "waited_above",
    "waited_here",
    "waited_below",
    "riders",
    "coming_soon",
    "coming_later",
)
LOOKAHEAD = FIELDS[-3:]
NO_CALL = -0.5
OLDEST, HIGHEST, SECTOR = range(3)
GAIN_SCALE = 200.0  # square seconds
LONG = 60.0  # the time that stands for never
RIVAL_TIME, OTHERS, DEALT = (FIELDS.index(name) for name in ("rival_time", "empty_above", "oldest_call"))


@lean_jit
def _time_to(car: int, floor: int, now: float, cars: Array, halls: Array, timings: Array) -> float:
    """Roughly when a car could collect at a floor, if it stops for half of the down calls that it passes loaded."""
    at, heading, load = int(cars[car, FLOOR]), int(cars[car, HEADING]), cars[car, LOAD]
    time = max(cars[car, READY] - now, 0.0) + cars[car, HALTED] * timings[STOP_TIME] / 2
    collecting = cars[car, HALTED] and not cars[car, IDLE] and halls[ANSWERED, DOWN, at]
    if collecting or load:
        heading = heading if load else -1
        last = 0 if collecting else at
        for other in range(halls.shape[2]):
            if cars[car, RIDERS + other] and (other - last) * heading > 0:
                last = other
        on_the_way = heading < 0 and last <= floor < at + 1 - cars[car, HALTED] and load < timings[CAPACITY]
        end = floor if on_the_way else last
        for other in range(at + heading, end, heading):
            called = heading < 0 and halls[PRESSED, DOWN, other] >= 0 and not halls[ANSWERED, DOWN, other]
            time += (timings[STOP_TIME] + timings[TRANSFER_TIME]) * (1.0 if cars[car, RIDERS + other] else called / 2)
        if not on_the_way:
            time += timings[STOP_TIME] + timings[TURN_TIME] + max(load, 1.0) * timings[TRANSFER_TIME]
        return time + (abs(at - end) + abs(end - floor)) * timings[FLOOR_TIME]
    if not cars[car, HALTED] and (floor - at) * heading < 0:
        time += timings[STOP_TIME] + timings[TURN_TIME]
    return time + abs(floor - at) * timings[FLOOR_TIME]


@lean_jit
def _deal(way: int, me: int, count: int, calls: Array, cars: Array, halls: Array, context: Array) -> None:
    """`calls` has a row for each call, from the lowest: its floor, its age, and each car's time to it."""
    here, heading, top = int(cars[me, FLOOR]), cars[me, HEADING], halls.shape[2] - 1
    busy, mine, last_age, last = 0, NO_CALL, np.inf, -1
    for car in range(len(cars)):
        at = int(cars[car, FLOOR])
        collecting = cars[car, HALTED] and not cars[car, IDLE] and halls[ANSWERED, DOWN, at] + halls[ANSWERED, UP, at]
        busy |= (1 << car) if cars[car, LOAD] or collecting else 0
    for turn in range(count):
        call = count - 1 - turn
        if way == OLDEST:
            call = -1
            for other in range(count):
                later = calls[other, 1] < last_age or (calls[other, 1] == last_age and other > last)
                if later and (call < 0 or calls[other, 1] > calls[call, 1]):
                    call = other
            last_age, last = calls[call, 1], call
        floor, chosen = int(calls[call, 0]), -1
        for car in range(len(cars)):
            allowed = not (busy >> car) & 1 and (way != SECTOR or not floor or (floor - 1) * len(cars) // top == car)
            if allowed and (chosen < 0 or calls[call, 2 + car] < calls[call, 2 + chosen]):
                chosen = car
        if chosen >= 0:
            busy |= 1 << chosen
            mine = (floor - here) * heading if chosen == me else mine
    context[DEALT + way] = mine


@jit
def _describe_calls(me: int, now: float, cars: Array, halls: Array, timings: Array, context: Array) -> None:
    here, heading, floors = int(cars[me, FLOOR]), cars[me, HEADING], halls.shape[2]
    calls, count = np.empty((floors, 2 + len(cars))), 0
    for floor in range(floors):
        age = -1.0
        for direction in (DOWN, UP):
            if halls[PRESSED, direction, floor] >= 0 and not halls[ANSWERED, direction, floor]:
                age = max(age, now - halls[PRESSED, direction, floor])
        if age < 0:
            continue
        calls[count, 0], calls[count, 1], rival, age = floor, age, LONG, min(age, 3 * LONG)
        for car in range(len(cars)):
            time = calls[count, 2 + car] = _time_to(car, floor, now, cars, halls, timings)
            rival = rival if car == me else min(rival, time)
        if floor == here:
            context[6], context[7] = 1, age
        else:
            first = 8 if floor > here else 12
            context[first] += 1
            context[first + 1] += age
            context[first + 2] = max(context[first + 2], age)
            context[first + 3] += max(rival - calls[count, 2 + me], 0.0)
        if (floor - here) * heading > 0 and (heading < 0 or not context[16]):
            context[16], context[17] = abs(floor - here), age
        context[18], context[19] = floor - here, context[19] if floor else age
        count += 1
    for way in (OLDEST, HIGHEST, SECTOR):
        _deal(way, me, count, calls, cars, halls, context)


@jit
def describe_car(
    me: int, now: float, traffic: float, cars: Array, halls: Array, timings: Array, context: Array, look_ahead: bool
) -> None:
    here, top = int(cars[me, FLOOR]), halls.shape[2] - 1
    context[:] = 0
    context[0], context[1], context[2] = cars[me, IDLE], cars[me, HEADING] > 0, cars[me, LOAD] == 0
    context[3], context[4], context[5] = cars[me, LOAD] / timings[CAPACITY], here / top, traffic / len(cars)
    _describe_calls(me, now, cars, halls, timings, context)
    first = second = LONG
    for car in range(len(cars)):
        if car != me:
            time = _time_to(car, here, now, cars, halls, timings)
            first, second = min(first, time), min(second, max(first, time))
            offset, loaded = cars[car, FLOOR] - here, cars[car, LOAD] > 0
            below = offset < 0 or (offset == 0 and cars[car, HEADING] < 0)
            context[OTHERS + 2 * below + loaded] += 1
            context[OTHERS + 4] += cars[car, IDLE]
            context[OTHERS + 5 + below] += 1 / (1 + abs(offset))
            context[OTHERS + 7] += (not loaded) / (1 + abs(offset))
    context[RIVAL_TIME], context[RIVAL_TIME + 1] = first, second
    context[DEALT + 3] = (min(int(1 + (me + 0.5) * top / len(cars)), top) - here) * cars[me, HEADING]
    if not look_ahead:
        return
    guess, trips = guess_queues(now, traffic, halls)
    stopping, continuing = action_costs(me, now, cars, guess, trips, timings)
    context[DEALT + 4] = squash(continuing - stopping, GAIN_SCALE)
    context[DEALT + 5] = (continuing - stopping) / (continuing + stopping + GAIN_SCALE / 2)
    context[DEALT + 6] = np.sqrt(max(min(stopping, continuing), 0.0))


@jit
def describe_queues(me: int, now: float, cars: Array, halls: Array, arrival_times: Array, hidden: Array) -> None:
    """What only a critic sees."""
    here, hidden[:] = int(cars[me, FLOOR]), 0
    hidden[6] = cars[:, LOAD].mean() / 5
    for direction in (DOWN, UP):
        for floor in range(halls.shape[2]):
            side, people = 0 if floor > here else 1 if floor == here else 2, halls[QUEUE, direction, floor]
            hidden[side] += people / 5
            hidden[3 + side] += (people * now - halls[ARRIVALS, direction, floor]) / 100
    # Arrivals do not depend on the policy, so a critic that knows them takes their luck out of the advantages.
    past, soon = np.searchsorted(arrival_times, now), np.searchsorted(arrival_times, now + 20)
    hidden[7], hidden[8] = (soon - past) / 5, (np.searchsorted(arrival_times, now + 80) - soon) / 15
    for field in range(len(hidden)):
        hidden[field] = min(hidden[field], 10)
