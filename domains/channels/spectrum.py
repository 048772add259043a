"""Which cell uses which channel, and what each choice would do to that, compiled."""

import numpy as np

from rlapps import Array, lean_jit

from .grid import Grid

# Sums over all cells that describe the whole network. Each is a context field, and the column `change_NAME` says what a
# choice adds to it. "Demand" weights a cell by its load.
TOTALS = (
    "supply",  # usable channels, by demand
    "starved",  # cells with none, by demand
    "scarcity_steep",  # 0.5 to the power of a cell's usable channels, by demand
    "scarcity_mild",  # the same with 0.8, less PATTERN for each call on a channel that its cell owns
    "central_scarcity",  # with 0.65, also weighted by the cell's neighbours
    "shut_once",  # pairs of a cell and a channel that just one call shuts out
    "shut_twice",
    "relief",  # the former, where the cell is short of channels
    "urgent_relief",  # where it has none
    "short_calls",  # calls in cells that are short of channels
    "calls",
    "handoff_due",  # a hand-off follows this departure
    "handoff_stuck",  # and would find no channel
    "handoff_refused",
)
# A row for each channel, and a last one for refusing the call. "Nearby" means within interference of this cell.
COLUMNS = (
    "refuse",
    "own",  # the cell owns this channel under fixed assignment
    "cells_lost",  # arrival: the nearby cells that could no longer use the channel
    "scarcity_lost",  # arrival: the same, each cell weighted by 1 / its usable channels
    "last_chances_lost",  # arrival: those of them that have no other usable channel
    "overlap_taken",  # arrival: how often the nearby cells are already shut out of the channel
    "own_taken",
    "cells_freed",  # departure: the nearby cells that could use the channel again
    "scarcity_freed",  # departure: the same, each weighted by 1 / (its usable channels + 1)
    "blocked_cells_freed",  # departure: those of them that have no usable channel now
    "overlap_freed",  # departure: how often other calls shut the nearby cells out of the channel
    "own_freed",
    "hung_up",  # departure: the call that ended held this channel, so freeing it moves no call
    "lender",  # arrival: the most usable channels of its own that an adjacent owner of this one has
    *(f"change_{name}" for name in TOTALS),
)
CONTEXT = ("departure", "usable_channels", "calls_here", "calls_per_cell", *TOTALS)
REFUSE, OWN, TAKING, FREEING, HUNG_UP, LENDER, CHANGES = 0, 1, 2, 7, 12, 13, 14
USABLE, FIRST_TOTAL, STARVED, MILD, CALLS, HANDOFF = 1, 4, 1, 3, 10, 11
# Keeping to the fixed pattern packs channels well. As a total of its own, its worth is lost in the noise of TD, and a
# learner that gets the sign wrong blocks more than maxavail.
PATTERN = 1 / 60
NEW_CALL, HANDED_OFF = -1, -2  # in place of the channel that was hung up
NOWHERE = -1
FAILED = 1000  # a failed channel counts as this many users

# The planes of the spectrum, each (cells, channels + 1); the last column is a total for the cell.
USERS = 0  # calls on the channel within interference, this cell's included; total: channels with none
BUSY = 1  # the cell has a call on the channel; total: its calls
OWNED = 2  # total: its own usable channels
NEXT_DOOR = 3  # an adjacent cell that owns the channel, or -1; total: channels with one user
POWERS = np.power.outer([0.5, 0.8, 0.65], np.arange(1002)).T.copy()


def empty_spectrum(grid: Grid, channels: int) -> Array:
    owners = np.arange(channels) * (grid.colours.max() + 1) // channels
    spectrum = np.zeros((4, len(grid.colours), channels + 1), np.int32)
    spectrum[USERS, :, -1], spectrum[NEXT_DOOR, :, :-1] = channels, -1
    spectrum[OWNED, :, :-1] = grid.colours[:, None] == owners
    spectrum[OWNED, :, -1] = spectrum[OWNED].sum(1)
    for cell, others in enumerate(grid.adjacent):
        for other in others:
            spectrum[NEXT_DOOR, cell, :-1][owners == grid.colours[other]] = other
    return spectrum


@lean_jit
def _add_cell(
    totals: Array, first: int, sign: float, weights: Array, cell: int, usable: int, once: int, calls: int
) -> None:
    demand, steep, mild = sign * weights[cell, 0], POWERS[usable, 0], POWERS[usable, 1]
    totals[first] += demand * usable
    totals[first + 1] += demand * (usable == 0)
    totals[first + 2] += demand * steep
    totals[first + 3] += demand * mild
    totals[first + 4] += demand * weights[cell, 1] * POWERS[usable, 2]
    totals[first + 5] += sign * once
    totals[first + 7] += demand * once * mild
    totals[first + 8] += demand * once * steep * steep
    totals[first + 9] += demand * calls * POWERS[usable, 2]


@lean_jit
def _add_effect(
    totals: Array, first: int, spectrum: Array, reach: Array, weights: Array, cell: int, channel: int, change: int
) -> None:
    """Adds what a call that starts (`change` is 1) or stops (-1) on this channel would do to the totals."""
    for index in range(reach.shape[1]):
        other = reach[cell, index]
        if other < 0:
            break
        before = spectrum[USERS, other, channel]
        after = before + change
        totals[first + 6] += int(after == 2) - int(before == 2)
        if min(before, after) < 2:
            usable, once, calls = spectrum[USERS, other, -1], spectrum[NEXT_DOOR, other, -1], spectrum[BUSY, other, -1]
            _add_cell(totals, first, -1.0, weights, other, usable, once, calls)
            usable, once = usable + int(after == 0) - int(before == 0), once + int(after == 1) - int(before == 1)
            _add_cell(totals, first, 1.0, weights, other, usable, once, calls + change * (index == 0))
    totals[first + CALLS] += change
    totals[first + MILD] -= PATTERN * change * spectrum[OWNED, cell, channel]


@lean_jit
def _add_users(spectrum: Array, cell: int, channel: int, change: int) -> None:
    before = spectrum[USERS, cell, channel]
    after = spectrum[USERS, cell, channel] = before + change
    spectrum[USERS, cell, -1] += int(after == 0) - int(before == 0)
    spectrum[OWNED, cell, -1] += (int(after == 0) - int(before == 0)) * spectrum[OWNED, cell, channel]
    spectrum[NEXT_DOOR, cell, -1] += int(after == 1) - int(before == 1)


@lean_jit
def occupy(spectrum: Array, reach: Array, weights: Array, totals: Array, cell: int, channel: int, change: int) -> None:
    _add_effect(totals, 0, spectrum, reach, weights, cell, channel, change)
    spectrum[BUSY, cell, channel] += change
    spectrum[BUSY, cell, -1] += change
    for other in reach[cell]:
        if other >= 0:
            _add_users(spectrum, other, channel, change)


@lean_jit
def switch(spectrum: Array, reach: Array, weights: Array, totals: Array, channel: int, change: int) -> None:
    """An unused channel fails (`change` is 1) or comes back (-1)."""
    for cell in range(len(reach)):
        _add_as_it_is(totals, -1.0, spectrum, weights, cell)
        _add_users(spectrum, cell, channel, change * FAILED)
        _add_as_it_is(totals, 1.0, spectrum, weights, cell)


@lean_jit
def add_cells(spectrum: Array, reach: Array, weights: Array, totals: Array) -> None:
    """Sums an empty network's totals."""
    for cell in range(len(reach)):
        _add_as_it_is(totals, 1.0, spectrum, weights, cell)


@lean_jit
def _add_as_it_is(totals: Array, sign: float, spectrum: Array, weights: Array, cell: int) -> None:
    _add_cell(
        totals,
        0,
        sign,
        weights,
        cell,
        spectrum[USERS, cell, -1],
        spectrum[NEXT_DOOR, cell, -1],
        spectrum[BUSY, cell, -1],
    )


@lean_jit
def describe(
    spectrum: Array, reach: Array, weights: Array, totals: Array, cell: int, hung_up: int, moving_to: int,
    context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    """The choices at an arrival, or at the departure of the call on channel `hung_up`."""
    channels, departure = len(mask) - 1, int(hung_up >= 0)
    first = FREEING if departure else TAKING
    for channel in range(channels + 1):
        if mask[channel]:
            candidates[channel] = 0
    candidates[channels, REFUSE] = mask[channels] = not departure
    candidates[channels, CHANGES + HANDOFF + 2] = hung_up == HANDED_OFF
    for channel in range(channels):
        mask[channel] = spectrum[BUSY, cell, channel] if departure else spectrum[USERS, cell, channel] == 0
        if not mask[channel]:
            continue
        cells = scarcity = critical = overlap = 0.0
        for index in range(reach.shape[1]):
            other = reach[cell, index]
            if other < 0:
                break
            others_using = spectrum[USERS, other, channel] - departure
            usable = spectrum[USERS, other, channels] + departure  # with this channel among them
            affected = others_using == 0
            cells += affected
            scarcity += affected / max(usable, 1)
            critical += affected & (usable == 1)
            overlap += others_using
        row, lender = candidates[channel], spectrum[NEXT_DOOR, cell, channel]
        row[first], row[first + 1], row[first + 2], row[first + 3] = cells, scarcity, critical, overlap
        row[OWN] = row[first + 4] = spectrum[OWNED, cell, channel]
        row[HUNG_UP], row[LENDER] = channel == hung_up, spectrum[OWNED, lender, -1] * (lender >= 0 and not departure)
        _add_effect(row, CHANGES, spectrum, reach, weights, cell, channel, 1 - 2 * departure)
        if moving_to != NOWHERE:
            row[CHANGES + HANDOFF + 1] = (
                spectrum[USERS, moving_to, channels] == 0 and spectrum[USERS, moving_to, channel] > 1
            )
    context[0], context[1], context[2] = departure, spectrum[USERS, cell, channels], spectrum[BUSY, cell, channels]
    context[3] = totals[CALLS] / len(reach)
    for total in range(HANDOFF):
        context[FIRST_TOTAL + total] = totals[total]
    context[FIRST_TOTAL + HANDOFF] = moving_to != NOWHERE
