"""The k shortest simple paths, compiled: by hops, and then by the order of their nodes.

This is Yen's algorithm (1971). NetworkX's own is a hundred times slower, and does not break ties in a stated order.
"""

import numpy as np

from rlapps import Array, jit, lean_jit


@lean_jit
def _complete(
    starts: Array, arcs: Array, path: Array, spur: int, target: int, banned: Array, distance: Array, queue: Array
) -> int:
    """Continues `path[:spur + 1]` to the target, with no first step to a `banned` node. Returns its hops, or -1."""
    distance[:] = -1
    for index in range(spur + 1):
        distance[path[index]] = -2
    distance[target], queue[0], head, tail, nearest = 0, target, 0, 1, len(distance)
    while head < tail and distance[queue[head]] <= nearest:
        node, head = queue[head], head + 1
        for arc in range(starts[node], starts[node + 1]):
            other = arcs[arc, 0]
            if distance[other] == -1:
                distance[other], queue[tail], tail = distance[node] + 1, other, tail + 1
            elif other == path[spur] and not banned[node]:
                nearest = distance[node]
    if spur + nearest + 1 >= len(path):
        return -1
    for index in range(spur, spur + nearest + 1):
        for arc in range(starts[path[index]], starts[path[index] + 1]):
            other = arcs[arc, 0]
            if distance[other] == nearest + spur - index and not (index == spur and banned[other]):
                path[index + 1] = other
                break
    return spur + nearest + 1


@lean_jit
def _precedes(nodes: Array, hops: Array, one: int, other: int) -> bool:
    if hops[one] != hops[other]:
        return hops[one] < hops[other]
    for index in range(hops[one]):
        if nodes[one, index] != nodes[other, index]:
            return nodes[one, index] < nodes[other, index]
    return False


@jit
def shortest_paths(starts: Array, arcs: Array, source: int, target: int, most_hops: int, links: Array) -> None:
    """Writes each path into a row of `links`, padded with -1. `arcs` has each node's (neighbour, link) in order."""
    count, size = len(links), len(starts) - 1
    most_hops = min(most_hops, size - 1)
    nodes = np.empty((count * most_hops + 1, most_hops + 1), np.int32)
    hops, branch = np.empty(len(nodes), np.int32), np.zeros(len(nodes), np.int32)  # where each left its parent
    banned, distance, queue = np.zeros(size, np.bool_), np.empty(size, np.int32), np.empty(size, np.int32)
    links[:], nodes[0, 0] = -1, source
    hops[0] = _complete(starts, arcs, nodes[0], 0, target, banned, distance, queue)
    listed = int(hops[0] > 0)
    for rank in range(count):
        if rank == listed:
            break
        best = rank
        for other in range(rank + 1, listed):
            best = other if _precedes(nodes, hops, other, best) else best
        for index in range(most_hops + 1):
            nodes[rank, index], nodes[best, index] = nodes[best, index], nodes[rank, index]
        hops[rank], hops[best], branch[rank], branch[best] = hops[best], hops[rank], branch[best], branch[rank]
        for index in range(hops[rank]):
            for arc in range(starts[nodes[rank, index]], starts[nodes[rank, index] + 1]):
                if arcs[arc, 0] == nodes[rank, index + 1]:
                    links[rank, index] = arcs[arc, 1]
        for spur in range(branch[rank], hops[rank] if rank < count - 1 else 0):
            free = starts[nodes[rank, spur] + 1] - starts[nodes[rank, spur]] - (spur > 0)
            for earlier in range(rank + 1):
                shared = hops[earlier] > spur
                for index in range(spur + 1):
                    shared &= nodes[earlier, index] == nodes[rank, index]
                if shared and not banned[nodes[earlier, spur + 1]]:
                    banned[nodes[earlier, spur + 1]], free = True, free - 1
            if free:
                for index in range(spur + 1):
                    nodes[listed, index] = nodes[rank, index]
                hops[listed], branch[listed] = (
                    _complete(starts, arcs, nodes[listed], spur, target, banned, distance, queue),
                    spur,
                )
                listed += hops[listed] > 0
            banned[:] = False


@jit
def survey(starts: Array, arcs: Array, pairs: Array, weights: Array, most_hops: int, paths: Array, uses: Array) -> None:
    """Finds these pairs' paths. For each link, sums the weights of all paths on it, of first paths, and of pairs that
    have no path without it."""
    counts = np.zeros(len(uses), np.int64)
    for pair in range(len(pairs)):
        own = paths[min(pair, len(paths) - 1)]
        shortest_paths(starts, arcs, pairs[pair, 0], pairs[pair, 1], most_hops, own)
        found = 0
        for rank in range(len(own)):
            found += own[rank, 0] >= 0
            for link in own[rank]:
                if link >= 0:
                    counts[link] += 1
                    uses[link, 0] += weights[pair]
                    uses[link, 1] += weights[pair] * (rank == 0)
        for link in own.ravel():
            if link >= 0:
                uses[link, 2] += weights[pair] * (counts[link] == found)
                counts[link] = 0
