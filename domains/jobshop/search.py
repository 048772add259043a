"""Local search on a whole schedule, compiled: the disjunctive graph, moves on its critical path, and tabu search.

Moves are those of Zhang et al.'s neighbourhood N7 (an operation goes to an end of its critical block, or from an end
into it), and for a flexible shop, to another machine. Their worth is estimated as by Balas and Vazacopoulos.
"""

from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit, record_type, uniform

from .instance import Instance, Schedule

# A node for each operation; then one for each machine, which closes its ring of operations; then one that stands for
# no operation. `head` is the earliest start, `tail` the longest path from the start to the end of the schedule, and
# `place` the node's index in a topological order.
NODE = record_type(
    job_before=np.int32, job_after=np.int32, before=np.int32, after=np.int32, machine=np.int32, duration=np.int32,
    place=np.int32, marked=np.int32, release=np.int64, head=np.int64, tail=np.int64,
)  # fmt: skip
# `node` goes behind `behind`, on `machine`. `undoes` is the last iteration whose change it would reverse.
MOVE = record_type(
    **dict.fromkeys(("node", "behind", "machine", "duration", "span", "block", "estimate", "undoes"), np.int64)
)
SEARCH = record_type(
    **dict.fromkeys(("operations", "iteration", "makespan", "best", "improved", "moves", "tenure"), np.int64)
)
MOST_SPAN = 24  # operations that one move passes
LONG_AGO: Any = np.int64(-(10**9))


def graph_of(instance: Instance, schedule: Schedule) -> tuple[Array, Array]:
    """The nodes, without heads and tails, and their order."""
    (job, position), count, ends = instance.present.nonzero(), len(schedule.starts), instance.ends(schedule)
    nodes, nothing = np.zeros(count + instance.machines + 1, NODE), count + instance.machines
    own, numbers = nodes[:count], np.arange(count)
    own["job_before"] = np.where(position > 0, numbers - 1, nothing)
    own["job_after"] = np.where(np.roll(position, -1) > 0, numbers + 1, nothing)
    own["machine"], own["duration"], own["release"] = schedule.machines, ends - schedule.starts, instance.release[job]
    order = np.lexsort([ends, schedule.starts]).astype(np.int32)
    _link(nodes, order)
    return nodes, order


def schedule_of(nodes: Array, operations: int) -> Schedule:
    return Schedule(nodes["machine"][:operations].copy(), nodes["head"][:operations].copy())


@lean_jit
def _link(nodes: Array, order: Array) -> None:
    for ring in range(len(order), len(nodes)):
        nodes[ring].before = nodes[ring].after = ring
    for place, node in enumerate(order):
        nodes[node].place = place
        _insert(nodes, node, nodes[len(order) + nodes[node].machine].before)


@lean_jit
def _insert(nodes: Array, node: int, behind: int) -> None:
    nodes[node].before, nodes[node].after = behind, nodes[behind].after
    nodes[nodes[behind].after].before = node
    nodes[behind].after = node


@jit
def _end(node: Any) -> int:
    return node.head + node.duration


@lean_jit
def _earliest(nodes: Array, node: Any) -> int:
    return max(node.release, _end(nodes[node.job_before]))


@lean_jit
def _retime(search: Any, nodes: Array, order: Array, first: int, last: int) -> None:
    """Heads can have changed only from place `first` on, and tails only up to `last`."""
    for place in range(first, search.operations):
        node = nodes[order[place]]
        node.head = max(_earliest(nodes, node), _end(nodes[node.before]))
    for place in range(last, -1, -1):
        node = nodes[order[place]]
        node.tail = node.duration + max(nodes[node.job_after].tail, nodes[node.after].tail)


@lean_jit
def begin(search: Any, nodes: Array, order: Array, machines: int, memory: Array) -> None:
    _retime(search, nodes, order, 0, search.operations - 1)
    search.makespan = _end(nodes[_last(search, nodes, machines, 0.0)])
    search.improved = search.iteration
    memory[:] = LONG_AGO


@lean_jit
def _last(search: Any, nodes: Array, machines: int, draw: float) -> int:
    """One of the operations that end last."""
    last, start = search.operations, int(draw * machines)
    for offset in range(machines):
        node = nodes[search.operations + (start + offset) % machines].before
        if node < search.operations and (last == search.operations or _end(nodes[node]) > _end(nodes[last])):
            last = node
    return last


@lean_jit
def _slot(memory: Array, first: int, second: int) -> int:
    """Where the memory keeps when `first` was last put ahead of `second`, or taken off the machine of that node."""
    return (first * 7919 + second * 104_729 + ((first * second) >> 3)) & (len(memory) - 1)


@lean_jit
def _no_path(search: Any, nodes: Array, source: int, target: int) -> bool:
    """True only if no path leads from one node to the other."""
    if source >= search.operations or target >= search.operations:
        return True
    one, other = nodes[source], nodes[target]
    return source != target and (
        one.place > other.place or _end(one) > other.head or one.tail - one.duration < other.tail
    )


@lean_jit
def _add_shift(
    search: Any, nodes: Array, path: Array, source: int, target: int, memory: Array, moves: Array, heads: Array
) -> None:
    """Lists the move of `path[source]` past all up to `path[target]`, unless it might close a cycle."""
    node, span, forward = path[source], abs(target - source), target > source
    if span > MOST_SPAN or search.moves == len(moves):
        return
    if not (
        _no_path(search, nodes, nodes[node].job_after, path[target])
        if forward
        else _no_path(search, nodes, path[target], nodes[node].job_before)
    ):
        return
    low, high, undoes = min(source, target), max(source, target), LONG_AGO
    time = _end(nodes[nodes[path[low]].before])
    for index in range(span + 1):
        other = node if index == (span if forward else 0) else path[low + index + (1 if forward else -1)]
        heads[index] = max(time, _earliest(nodes, nodes[other]))
        time = heads[index] + nodes[other].duration
        if other != node:
            undoes = max(undoes, memory[_slot(memory, node, other) if forward else _slot(memory, other, node)])
    tail, estimate = nodes[nodes[path[high]].after].tail, 0
    for index in range(span, -1, -1):
        other = node if index == (span if forward else 0) else path[low + index + (1 if forward else -1)]
        tail = nodes[other].duration + max(tail, nodes[nodes[other].job_after].tail)
        estimate = max(estimate, heads[index] + tail)
    move = moves[search.moves]
    move.node, move.behind = node, path[target] if forward else nodes[path[target]].before
    move.machine, move.duration, move.span = nodes[node].machine, nodes[node].duration, target - source
    move.estimate, move.undoes = estimate, undoes
    search.moves += 1


@lean_jit
def _add_transfer(
    search: Any, nodes: Array, index: int, machine: int, duration: int, memory: Array, moves: Array
) -> None:
    """Lists the move of an operation to its best place on another machine."""
    node, ring, move = nodes[index], search.operations + machine, moves[search.moves]
    behind, least = ring, -LONG_AGO * 10**9
    while _no_path(search, nodes, node.job_after, behind):
        ahead = nodes[behind].after
        if _no_path(search, nodes, ahead, node.job_before):
            head = max(_earliest(nodes, node), _end(nodes[behind]))
            length = head + duration + max(nodes[node.job_after].tail, nodes[ahead].tail)
            if length < least:
                least, move.behind = length, behind
        behind = ahead
        if behind == ring:
            break
    if least < -LONG_AGO * 10**9:
        move.node, move.machine, move.duration, move.span, move.block = index, machine, duration, 0, 0
        move.estimate = max(least, _end(nodes[node.before]) + nodes[node.after].tail)
        move.undoes = memory[_slot(memory, index, ring)]
        search.moves += 1


@jit
def list_moves(
    search: Any, nodes: Array, options: Array, machines: int, memory: Array, moves: Array, path: Array, draw: float
) -> None:
    """The moves on one critical path. `options` is (machines or durations, operations, options)."""
    node, first = _last(search, nodes, machines, draw), len(path)
    while True:
        first -= 1
        path[first], draw = node, draw * 7.3 % 1
        head, in_job, on_machine = nodes[node].head, nodes[node].job_before, nodes[node].before
        by_job = in_job < search.operations and _end(nodes[in_job]) == head
        by_machine = on_machine < search.operations and _end(nodes[on_machine]) == head
        if not (by_job or by_machine):
            break
        node = in_job if by_job and not (by_machine and draw < 0.5) else on_machine
    search.moves, low, heads = 0, first, np.empty(MOST_SPAN + 1, np.int64)
    while low < len(path):
        high, listed = low, search.moves
        while high + 1 < len(path) and nodes[path[high]].after == path[high + 1]:
            high += 1
        # The path's first block gains nothing from a new first operation, nor its last block from a new last one.
        front, back = low > first or nodes[path[low]].head > 0, high < len(path) - 1
        for index in range(low, high + 1):
            if back and index < high:
                _add_shift(search, nodes, path, index, high, memory, moves, heads)
            if front and index > low and not (back and high == low + 1):
                _add_shift(search, nodes, path, index, low, memory, moves, heads)
            if front and low + 1 < index < high:
                _add_shift(search, nodes, path, low, index, memory, moves, heads)
            if back and low < index < high - 1:
                _add_shift(search, nodes, path, high, index, memory, moves, heads)
        for index in range(listed, search.moves):
            moves[index].block = high - low + 1
        low = high + 1
    for index in range(first, len(path) if options.shape[2] > 1 else first):
        for option in range(options.shape[2]):
            machine = options[0, path[index], option]
            if 0 <= machine != nodes[path[index]].machine and search.moves < len(moves):
                _add_transfer(search, nodes, path[index], machine, options[1, path[index], option], memory, moves)


@lean_jit
def make_move(search: Any, nodes: Array, order: Array, machines: int, memory: Array, move: Any, spare: Array) -> None:
    index, node, count = move.node, nodes[move.node], search.operations
    search.iteration += 1
    if not move.span:
        memory[_slot(memory, index, count + node.machine)] = search.iteration
    other = index
    for _ in range(abs(move.span)):
        other = nodes[other].after if move.span > 0 else nodes[other].before
        memory[_slot(memory, other, index) if move.span > 0 else _slot(memory, index, other)] = search.iteration
    left, right = node.before, node.after
    nodes[left].after, nodes[right].before = right, left
    node.machine, node.duration = move.machine, move.duration
    _insert(nodes, index, move.behind)
    if node.before < count and nodes[node.before].place > node.place:
        _reorder(nodes, order, node.before, index, spare)
    elif node.after < count and nodes[node.after].place < node.place:
        _reorder(nodes, order, index, node.after, spare)
    first = min(node.place, nodes[right].place if right < count else count)
    _retime(search, nodes, order, first, max(node.place, nodes[left].place if left < count else 0))
    search.makespan = _end(nodes[_last(search, nodes, machines, 0.0)])


@lean_jit
def _reorder(nodes: Array, order: Array, source: int, target: int, spare: Array) -> None:
    """A new arc runs against the order: what lies between its ends and follows its target goes behind its source."""
    first, last = nodes[target].place, nodes[source].place
    kept, moved = first, 0
    for place in range(first, last + 1):
        index = order[place]
        node = nodes[index]
        if index == target or nodes[node.before].marked or nodes[node.job_before].marked:
            node.marked, spare[moved], moved = 1, index, moved + 1
        else:
            order[kept], node.place, kept = index, kept, kept + 1
    for offset in range(moved):
        order[kept + offset] = spare[offset]
        nodes[spare[offset]].place, nodes[spare[offset]].marked = kept + offset, 0


@jit
def tabu_search(
    searches: Array, nodes: Array, order: Array, best_nodes: Array, best_order: Array, options: Array, memory: Array,
    key: Any, until: int, bound: int, tenure: int, patience: int,
) -> None:  # fmt: skip
    """Runs until that iteration or a makespan of `bound`. After `patience` fruitless moves it returns to the best."""
    search, machines = searches[0], len(nodes) - len(order) - 1
    moves, path = np.zeros(len(order) * (3 + options.shape[2]), MOVE), np.empty(len(order), np.int32)
    while search.iteration < until and search.best > bound:
        if search.iteration - search.improved > patience:
            nodes[:], order[:] = best_nodes, best_order
            begin(search, nodes, order, machines, memory)
        draw = uniform(key, 0, search.iteration)
        list_moves(search, nodes, options, machines, memory, moves, path, draw)
        if not search.moves:
            search.iteration += 1
            continue
        if search.iteration % tenure == 0:  # a tenure that keeps changing breaks cycles
            search.tenure = tenure + int(uniform(key, 1, search.iteration) * tenure)
        chosen, start = -1, int(uniform(key, 2, search.iteration) * search.moves)
        for offset in range(search.moves):
            index = (start + offset) % search.moves
            allowed = search.iteration - moves[index].undoes >= search.tenure or moves[index].estimate < search.best
            if allowed and (chosen < 0 or moves[index].estimate < moves[chosen].estimate):
                chosen = index
        make_move(search, nodes, order, machines, memory, moves[start if chosen < 0 else chosen], path)
        if search.makespan < search.best:
            search.best, search.improved = search.makespan, search.iteration
            best_nodes[:], best_order[:] = nodes, order
