"""Dispatching rules. All but `esa` see what learners see."""

from typing import Any

import numpy as np

from rlapps import Array, Fields, batched, setting, squash

from .car_view import GAIN_SCALE, NO_CALL
from .lookahead import action_costs

PARK = setting(0.6, "How high an empty car that no call needs rises, as a share of the building", ge=0, le=1)
INDIFFERENT = 0.16  # a stop_gain below this is what a stop itself costs the fleet


def _follow(seen: Fields, call: Array, home: Array) -> Array:
    """Whether to continue. An empty car makes for its call, or else for its home; a loaded one stops at every call."""
    return (seen.empty > 0) & np.where(call == NO_CALL, home > 0, call > 0)


def _ahead(seen: Fields, height: float) -> Array:
    return np.where(seen.rising > 0, height - seen.height, -1)


def _look_ahead(seen: Fields, stop_gain: Any, park: float) -> Array:
    spare = (seen.empty > 0) & (seen.call_here == 0) & (np.abs(stop_gain) < INDIFFERENT)
    return np.where(spare, _ahead(seen, park) > 0, stop_gain < 0)


@batched
def sector(seen: Fields) -> Array:
    """Each car waits in its own zone of floors, and makes for the highest call there."""
    return _follow(seen, seen.sector_call, seen.sector_home)


@batched
def lqf(seen: Fields, park: float = PARK) -> Array:
    """Longest queue first: empty cars make for the calls that have waited longest."""
    return _follow(seen, seen.oldest_call, _ahead(seen, park))


@batched
def huff(seen: Fields, park: float = PARK) -> Array:
    """Highest unanswered floor first."""
    return _follow(seen, seen.highest_call, _ahead(seen, park))


@batched
def esa_nq(seen: Fields, park: float = PARK) -> Array:
    """Takes the action after which the queues, as guessed from the buttons, are emptied with the least squared wait."""
    return _look_ahead(seen, seen.stop_gain, park)


def esa(seen: Fields, park: float = PARK) -> Array:
    """The same look-ahead, with the true queues."""
    building = seen.simulator
    trips = np.zeros((1, *[building.settings.floors] * 2))
    for passenger in (passenger for queues in building.queues for queue in queues for passenger in queue):
        trips[0, passenger.origin, passenger.destination] += 1
    costs = action_costs(
        building.deciding.number, building.env.now, building.states, building.halls, trips, building.timings
    )
    return _look_ahead(seen, squash(costs[1] - costs[0], GAIN_SCALE), park)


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
