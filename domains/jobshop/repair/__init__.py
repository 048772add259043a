"""Schedule repair, after Zhang and Dietterich (1995): the state is a whole schedule, and an action is a move in it."""

from dataclasses import replace

import numpy as np

from rlapps import Array, Fields, batched, setting

from .. import DOMAIN as DISPATCHING
from .simulator import RepairSettings, RepairShop


@batched
def steepest(seen: Fields) -> Array:
    """The move that promises the shortest makespan."""
    return -seen.change


@batched
def tabu_move(seen: Fields, tenure: float = setting(9.0, "For how many moves one may not be undone", ge=0)) -> Array:
    """The same, but it undoes no recent move unless that promises a new best."""
    forbidden = (seen.recency * (1 + tenure) > 1) & (seen.new_best == 0)
    return np.where(forbidden, -2 - seen.recency, -seen.change)


DOMAIN = replace(
    DISPATCHING,
    simulator=RepairShop,
    settings=RepairSettings,
    rules={"steepest": steepest, "tabu-move": tabu_move},
    solvers={name: solver for name, solver in DISPATCHING.solvers.items() if name != "best"},
)
