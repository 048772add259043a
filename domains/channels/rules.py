"""Allocation rules. Each scores the choices at an arrival and at a departure; ties go to the lowest channel."""

import numpy as np

from rlapps import Array, Fields, batched, setting


@batched
def random(seen: Fields) -> Array:
    """Any eligible channel; never moves a call."""
    return seen.noise() + seen.hung_up - seen.refuse


@batched
def fixed(seen: Fields) -> Array:
    """Fixed assignment: a cell uses only the channels that it owns."""
    return seen.own + seen.hung_up + seen.refuse / 2


@batched
def maxavail(seen: Fields) -> Array:
    """Takes the channel that the fewest cells lose, and frees the one that the most cells regain."""
    highest_first = np.arange(seen.action_mask.shape[-1], dtype=np.float32) / 2048
    return seen.cells_freed + seen.departure * highest_first - seen.cells_lost - 100 * seen.refuse


@batched
def bdcl(seen: Fields) -> Array:
    """Borrowing with directional channel locking: its own lowest channel, or the richest neighbour's highest."""
    order = np.arange(seen.action_mask.shape[-1], dtype=np.float32) / 2048
    taking = np.where(seen.own > 0, 2000 - order, np.where(seen.lender > 0, seen.lender + order, -2))
    # A borrowed channel goes back first, the lowest of them; otherwise the highest of its own is freed.
    freeing = np.where(seen.own > 0, order, 2 - order)
    return np.where(seen.departure > 0, freeing, np.where(seen.refuse > 0, -1, taking))


@batched
def scarcity(
    seen: Fields,
    need: float = setting(12.0, "The extra worth of a channel to a cell that has few", ge=0),
    own: float = setting(0.8, "The worth, in cells, of keeping to the pattern of fixed assignment", ge=0),
) -> Array:
    """Like maxavail, but busy and short cells count more, own channels are preferred, and hand-offs are foreseen."""
    supply = seen.change_supply - need * seen.change_scarcity_mild
    return supply + own * (seen.own_taken - seen.own_freed) - 100 * seen.change_handoff_stuck - 1000 * seen.refuse
