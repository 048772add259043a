"""Rules over pairs of a job and a machine. Ties go to the lowest job, and then to the lowest machine."""

import numpy as np

from rlapps import Array, Fields, batched, setting

from ..rules import random as random
from ..rules import spt as spt


@batched
def mwkr(seen: Fields) -> Array:
    """Of the pairs that can start first: the most work remaining, and then the shortest duration."""
    work = np.where(seen.action_mask & (seen.delay == 0), seen.work_left, -np.inf)
    return np.where(work == work.max(1, keepdims=True), -seen.duration, -np.inf)


@batched
def balanced(
    seen: Fields,
    patience: float = setting(2.0, "The cost of keeping a machine waiting", ge=0),
    thrift: float = setting(2.0, "The cost of using a slow or a busy machine", ge=0),
    urgency: float = setting(1.3, "The worth of a job's remaining work", ge=0),
) -> Array:
    """Weighs a job's remaining work against a late start, and against extra time on machines that are in demand."""
    return urgency * seen.work_left - patience * seen.delay - thrift * seen.extra_cost
