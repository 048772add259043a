"""Demands, their allocation and what a policy sees of them, compiled. `atlas` is `Atlas.arrays`."""

from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit, record_type, uniform

from .paths import shortest_paths

# Amounts are in units of the largest demand. A link has a "slot" for each such demand that it could still take.
LINK_COLUMNS = (
    "free",  # squashed into [0, 1)
    "used",  # as a share of its capacity
    "closed",  # it has no slot
    "closes",  # this demand would take its last
    "loses_slot",
    "betweenness",  # the candidate paths of all pairs that use it, as a z-score
    "load",  # the first paths that use it, as a share of the most on any link
    "need",  # the same, for pairs that have no path without it
    "end_room",  # the slots around the tighter of its two nodes, squashed
    "on_offer",  # the share of this demand's paths that use it
)
COLUMNS = (
    "hops",  # 0 where the pair has fewer paths than the others
    "extra_hops",
    "bottleneck",  # the least that is free on it, squashed
    "price",  # the logarithm of the sum of exp(3 x used) over its links
    "extra_price",  # above the cheapest path that fits
    "links_closed",
    "slots_lost",
    "load_closed",  # the sum of the loads of the links that it would close
    "pressure",  # the sum over its links of load / (what would be free + 1/2)
)
CONTEXT = ("size", "mean_used", "closed_share")
SIZES, PAIRS, NETWORKS = range(3)  # outside sources
MOST_DEMANDS = 1_000_000

NETWORK = record_type(
    nodes=np.int64, links=np.int64, hops=np.int64, pairs=np.int64, weighted=np.bool_, kept=np.bool_,
    first_start=np.int64, first_arc=np.int64, first_pair=np.int64, first_path=np.int64,
)  # fmt: skip
LINK = record_type(
    one=np.int32, other=np.int32, capacity=np.float64, betweenness=np.float32, load=np.float32, need=np.float32
)
# `replay` is the row's list of demands, or -1 if they are drawn.
TRAFFIC = record_type(network=np.int64, replay=np.int64, carried=np.int64, size=np.float64, fits=np.bool_)
LINK_WIDTH = len(LINK_COLUMNS)


@jit
def list_neighbours(starts: Array, arcs: Array, ends: Array, neighbours: Array) -> None:
    for link in range(len(ends)):
        count = 0
        for node in ends[link]:
            for arc in range(starts[node], starts[node + 1]):
                if arcs[arc, 1] != link:
                    neighbours[link, count], count = arcs[arc, 1], count + 1


@jit
def draw_demand(key: Any, index: int, network: Any, thresholds: Array, sizes: Array) -> tuple[float, int]:
    """Its size, and the number of its pair."""
    draw = uniform(key, PAIRS, index)
    pair: Any = int(draw * network.pairs)
    if network.weighted:
        pair = np.searchsorted(
            thresholds[network.first_pair : network.first_pair + network.pairs - 1], draw, side="right"
        )
    return sizes[int(uniform(key, SIZES, index) * len(sizes))], pair


@jit
def find_paths(
    row: int, pair: int, network: Any, paths: Array, starts: Array, arcs: Array, pairs: Array, kept: Array
) -> None:
    """Fills `paths[row]`, (paths, hops)."""
    if network.kept:
        first = network.first_path + pair * paths.shape[1] * network.hops
        for rank in range(paths.shape[1]):
            for hop in range(network.hops):
                paths[row, rank, hop] = kept[first + rank * network.hops + hop]
    else:
        own, at = starts[network.first_start : network.first_start + network.nodes + 1], network.first_pair + pair
        shortest_paths(own, arcs[network.first_arc :], pairs[at, 0], pairs[at, 1], network.hops, paths[row])


@lean_jit
def allocate(row: int, rank: int, size: float, paths: Array, residual: Array) -> None:
    for hop in range(paths.shape[2]):
        if paths[row, rank, hop] < 0:
            break
        residual[row, paths[row, rank, hop]] -= size


@lean_jit
def describe(
    row: int, number: int, network: Any, size: float, unit: float, links: Array, residual: Array, paths: Array,
    slots: Array, context: Array, candidates: Array, mask: Array,
) -> bool:  # fmt: skip
    """Returns whether any path fits. After its named fields, the context holds the links, neighbours and paths."""
    first_link, first_path = len(CONTEXT), context.shape[1] - 5 - paths.shape[1] * paths.shape[2]
    for node in range(network.nodes):
        slots[node] = 0
    used = closed = 0.0
    for index in range(network.links):
        link, free, at = links[number, index], residual[row, index], first_link + index * LINK_WIDTH
        held, share = int(free / unit), 1 - free / link.capacity
        lost = held - int(max(free - size, 0.0) / unit)
        context[row, at], context[row, at + 1], context[row, at + 2] = free / (free + 2 * unit), share, held == 0
        context[row, at + 3], context[row, at + 4], context[row, at + 9] = lost and held == 1, lost, 0
        slots[link.one] += held
        slots[link.other] += held
        used, closed = used + share, closed + (held == 0)
    for index in range(network.links):
        room = min(slots[links[number, index].one], slots[links[number, index].other])
        context[row, first_link + index * LINK_WIDTH + 8] = room / (room + 3)
    context[row, 0], context[row, 1], context[row, 2] = size / unit, used / network.links, closed / network.links

    cheapest, found = np.inf, 0
    for rank in range(paths.shape[1]):
        found += paths[row, rank, 0] >= 0
    for rank in range(paths.shape[1]):
        hops, least, price, closes, lost_slots, load_closed, pressure = 0, np.inf, 0.0, 0.0, 0.0, 0.0, 0.0
        for hop in range(network.hops):
            index = context[row, first_path + rank * paths.shape[2] + hop] = paths[row, rank, hop]
            if index >= 0:
                link, free, at = links[number, index], residual[row, index], first_link + index * LINK_WIDTH
                hops, least, price = hops + 1, min(least, free), price + np.exp(np.float32(3) * context[row, at + 1])
                closes, lost_slots = closes + context[row, at + 3], lost_slots + context[row, at + 4]
                load_closed += context[row, at + 3] * link.load
                pressure += link.load / (max(free - size, 0.0) / unit + 0.5)
                context[row, at + 9] += 1 / found
        mask[row, rank] = hops > 0 and least >= size
        candidates[row, rank, 0] = hops
        if hops:
            candidates[row, rank, 1], candidates[row, rank, 2] = (
                hops - candidates[row, 0, 0],
                least / (least + 2 * unit),
            )
            candidates[row, rank, 3], candidates[row, rank, 5], candidates[row, rank, 6] = (
                np.log(np.float32(price)),
                closes,
                lost_slots,
            )
            candidates[row, rank, 7], candidates[row, rank, 8] = load_closed, pressure
            cheapest = min(cheapest, candidates[row, rank, 3]) if mask[row, rank] else cheapest
    for rank in range(paths.shape[1]):
        for column in range(1, len(COLUMNS) * (candidates[row, rank, 0] == 0)):
            candidates[row, rank, column] = 0
        candidates[row, rank, 4] = candidates[row, rank, 3] - cheapest if mask[row, rank] else 0
    mask[row, 0] |= cheapest == np.inf  # samplers dislike an empty mask, even at the end
    return cheapest < np.inf


@jit
def lay_out(
    row: int,
    number: int,
    network: Any,
    links: Array,
    neighbours: Array,
    residual: Array,
    paths: Array,
    context: Array,
    known: bool,
) -> None:
    """Frees all capacity. Unless the row has this network already, writes what never changes in an episode."""
    for index in range(network.links):
        residual[row, index] = links[number, index].capacity
    if not known:
        first = len(CONTEXT) + links.shape[1] * LINK_WIDTH
        paths[row], context[row, :first], context[row, first:-5] = -1, 0, -1
        context[row, first : first + neighbours[number].size] = neighbours[number].ravel()
        for index in range(network.links):
            link, at = links[number, index], len(CONTEXT) + index * LINK_WIDTH
            context[row, at + 5], context[row, at + 6], context[row, at + 7] = link.betweenness, link.load, link.need


@jit
def step(
    beginning: bool, rows: Array, actions: Array, keys: Array, status: Array, sizes: Array, replays: Array,
    neighbours: Array, atlas: Any, slots: Array, traffic: Array, residual: Array, paths: Array, context: Array,
    candidates: Array, mask: Array,
) -> None:  # fmt: skip
    """When `beginning`, the actions are the rows' networks. Otherwise an illegal one ends the episode, as does a demand
    that fits nowhere."""
    networks, links, thresholds, starts, arcs, pairs, kept = atlas
    unit = sizes.max()
    for index, row in enumerate(rows):
        own = traffic[row]
        if beginning:
            number = actions[index]
            lay_out(row, number, networks[number], links, neighbours, residual, paths, context, number == own.network)
            own.network, own.carried = number, 0
        elif status[row].illegal or not own.fits:
            status[row].terminated = True
            continue
        else:
            allocate(row, actions[row], own.size, paths, residual)
            status[row].reward, own.carried = own.size / unit, own.carried + 1
        network = networks[own.network]
        if own.replay < 0:
            own.size, pair = draw_demand(keys[row], own.carried, network, thresholds, sizes)
        else:
            own.size, pair = replays[own.replay, own.carried, 0], int(replays[own.replay, own.carried, 1])
        find_paths(row, pair, network, paths, starts, arcs, pairs, kept)
        own.fits = describe(
            row, own.network, network, own.size, unit, links, residual, paths, slots, context, candidates, mask
        )
        if not beginning:
            status[row].terminated = not (own.fits and own.size and own.carried < MOST_DEMANDS)
