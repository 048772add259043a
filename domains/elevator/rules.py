"""Dispatching rules. All but `esa` see what learners see."""

import numpy as np

from rlapps import Array, Fields, batched, setting

from .car_view import NO_CALL
from .layout import ANSWERED, DOWN, FLOOR, HALTED, HEADING, IDLE, READY
from .routes import emptying_cost
from .stopping import CONTINUE, STOP


def _follow(seen: Fields, call: Array, taken: Array, home: Array, greedy: bool) -> Array:
    """An empty car makes for its call, or else for its home. On the way down it collects."""
    empty = np.where(call == NO_CALL, home > 0, call > 0)
    return np.where(seen.empty > 0, empty, (taken > 0) & (not greedy))


def _ahead(seen: Fields, height: float) -> Array:
    return np.where(seen.rising > 0, height - seen.height, -1)


PARK = setting(0.5, "How high an empty car with no call rises, as a share of the building", ge=0, le=1)
GREEDY = setting(False, "A descending car also stops at a call that an empty car is making for")


@batched
def sector(seen: Fields, greedy: bool = GREEDY) -> Array:
    """Each car waits in its own zone of floors, and makes for the highest call there."""
    return _follow(seen, seen.sector_call, seen.sector_taken, seen.sector_home, greedy)


@batched
def lqf(seen: Fields, park: float = PARK, greedy: bool = GREEDY) -> Array:
    """Longest queue first: empty cars make for the calls that have waited longest."""
    return _follow(seen, seen.oldest_call, seen.oldest_taken, _ahead(seen, park), greedy)


@batched
def huff(seen: Fields, park: float = PARK, greedy: bool = GREEDY) -> Array:
    """Highest unanswered floor first."""
    return _follow(seen, seen.highest_call, seen.highest_taken, _ahead(seen, park), greedy)


def esa(
    seen: Fields,
    park: float = PARK,
    fleet_cost: float = setting(10.0, "The cost of each second until a car is free, in square seconds", ge=0),
) -> int:
    """Takes the action after which the present queues can be emptied with the least squared wait."""
    building = seen.simulator
    now, car, settings = building.env.now, building.deciding, building.settings
    trips = np.zeros((settings.floors, settings.floors))
    for queues in building.queues:
        for passenger in (passenger for queue in queues for passenger in queue):
            trips[passenger.origin, passenger.destination] += 1
    costs = []
    for action in (STOP, CONTINUE):
        cars, halls = building.states.copy(), building.halls.copy()
        state = cars[car.number]
        if action == CONTINUE:
            state[READY] = now + settings.floor_time + state[HALTED] * settings.stop_time / 2
            state[FLOOR] += state[HEADING]
            state[HALTED] = state[IDLE] = 0
        else:
            state[READY], state[HALTED] = now + settings.stop_time / 2, 1
            if (DOWN, car.floor) in building.calls:
                halls[ANSWERED, DOWN, car.floor], state[HEADING] = 1, -1
        costs.append(emptying_cost(now, cars, halls, trips, building.timings, fleet_cost))
    # An empty car that no call needs drifts up to where the next ones will come.
    if not car.load and not seen.call_here and abs(costs[0] - costs[1]) <= fleet_cost * settings.stop_time / 2 + 1e-6:
        return CONTINUE if _ahead(seen, park) > 0 else STOP
    return int(np.argmin(costs))


@batched
def nearest(seen: Fields) -> Array:
    """The nearest car that is idle or coming this way; failing that, the nearest."""
    return seen.settings.floors * seen.approaching - seen.distance


@batched
def eta(seen: Fields) -> Array:
    """The car that would arrive first."""
    return -seen.eta


@batched
def etd(
    seen: Fields, riding: float = setting(1.0, "What a second in the car counts, against one of waiting", ge=0)
) -> Array:
    """Estimated time to destination: the least time for the newcomer, plus the delay to everybody else."""
    return -seen.eta - seen.delay_waiting - riding * (seen.ride + seen.delay_riding)
