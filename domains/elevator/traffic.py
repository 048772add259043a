"""Who arrives when. Floors count from 0 here, and time is in seconds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlapps import Array, InputError

HOUR, INTERVAL = 3600, 300
MOST_PEOPLE = 1_000_000  # in an episode
# Crites and Barto's down-peak hour: the mean number who leave each upper floor in each five minutes.
DOWN_PEAK = (1, 2, 4, 4, 18, 12, 8, 7, 18, 5, 3, 2)


class Trips(NamedTuple):
    time: Array
    origin: Array
    destination: Array


class Traffic(NamedTuple):
    """Poisson streams: each brings a mean number of `people` between its start and its end."""

    start: Array
    end: Array
    origin: Array
    destination: Array
    people: Array
    days: Mapping[str, Trips] = {}  # of a log, which tests replay

    def scaled(self, load: float) -> Traffic:
        if (people := load * self.people.sum()) > MOST_PEOPLE:
            raise InputError(f"The traffic has {people:,.0f} people an episode; the limit is {MOST_PEOPLE:,}.")
        return self._replace(people=load * self.people)

    def draw(self, rng: np.random.Generator) -> Trips:
        streams = np.repeat(np.arange(len(self.people)), rng.poisson(self.people))
        time = rng.uniform(self.start[streams], self.end[streams])
        order = np.argsort(time)
        return Trips(time[order], self.origin[streams[order]], self.destination[streams[order]])


def _from_matrices(people: Array, seconds: float) -> Traffic:
    """`people` is (intervals, origins, destinations)."""
    interval, origin, destination = np.nonzero(people)
    return Traffic(interval * seconds, (interval + 1) * seconds, origin, destination, people[people != 0])


def down_peak(floors: int, up_per_minute: float, interfloor: float) -> Traffic:
    shares = np.zeros((floors, floors))
    shares[1:, 0] = 1
    for floor in range(2, floors):
        shares[floor, 1:floor] = interfloor / (floor - 1)
    people = np.multiply.outer(DOWN_PEAK, shares)
    people[:, 0, 1:] = up_per_minute * INTERVAL / 60 / (floors - 1)
    return _from_matrices(people, INTERVAL)


def steady(floors: int, people_per_hour: float, incoming: float, outgoing: float) -> Traffic:
    upper = floors - 1
    shares = np.full((floors, floors), max(round(1 - incoming - outgoing, 9), 0) / max(upper * (upper - 1), 1))
    shares[0], shares[:, 0] = incoming / upper, outgoing / upper
    np.fill_diagonal(shares, 0)
    return _from_matrices(people_per_hour * shares[None], HOUR)
