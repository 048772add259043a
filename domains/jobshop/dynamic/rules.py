"""Dispatching rules. Ties go to the job that has queued longest."""

import numpy as np

from rlapps import Array, Fields, batched, setting


@batched
def fifo(seen: Fields) -> Array:
    """First in this queue, first out."""
    return seen.waited


@batched
def edd(seen: Fields) -> Array:
    """Earliest due date."""
    return -seen.due_in


@batched
def spt(seen: Fields) -> Array:
    """Shortest processing time."""
    return -seen.duration


@batched
def winq(seen: Fields) -> Array:
    """Holthaus and Rajendran's 2PT + WINQ + NPT: twice the duration, the next machine's work, and the next duration."""
    return -(2 * seen.duration + seen.next_queue + seen.next_duration)


@batched
def covert(
    seen: Fields,
    reach: float = setting(
        2.0, "The slack, in multiples of a job's remaining work, at which its urgency is 1 / e", gt=0
    ),
    lookahead: float = setting(0.05, "The weight of the next machine's work and of the next duration", ge=0),
) -> Array:
    """Cost over time: a job's weighted risk of being late, for each unit of the time that winq counts."""
    risk = -np.maximum(seen.slack, 0) / (reach * seen.work_left + 1e-6)
    time = seen.duration + lookahead * (seen.next_queue + seen.next_duration)
    return risk + np.log((seen.weight + 1e-9) / (time + 1e-6))
