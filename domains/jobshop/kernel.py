"""The job shop's dynamics and features, compiled.

Each decision fills the machine that can start soonest. Its candidates are the jobs that could start there before any
of them could finish, so a policy may keep the machine waiting for a job, but never for as long as another would take.
Where there is one candidate, it is scheduled without asking.
"""

import math
from typing import Any

import numpy as np

from rlapps import Array, jit, record_type, squash, uniform

# Times are in units of the shop's mean duration; those without a natural limit are squashed into (-1, 1).
COLUMNS = (
    "duration",
    "delay",  # how long the machine would wait for this job
    "work_left",  # this operation included, as a share of the mean job's work
    "operations_left",  # as a share of the longest job's
    "flow_ratio",  # work up to and including this operation / (that + work_left)
    "job_slack",  # how long the job can wait before it raises the lower bound on the makespan
    "rival_slack",  # the least slack that a rival would have left, if this job went first
    "work_lead",  # work left, less the mean over unfinished jobs
    "work_lead_on_rivals",  # work left, less the most that a rival has left
    "duration_lead_on_rivals",  # duration, less the shortest of a rival
    "next_duration",
    "next_wait",  # the next machine's queue when the job gets there; negative if that machine would stand idle
    "next_slack",  # how long the next machine can stand idle before it raises the lower bound
    "second_wait",  # the same two, for the machine after that
    "second_slack",
    "starvation",  # how much its next machines lack work, weighted by nearness and by their lack of slack
    "bottleneck_distance",  # its work before it reaches the machine with the least slack; 1 if it never will
    "bottleneck_tail",  # its work after that machine
)
CONTEXT = (
    "machine_slack",
    "rivals",
    "progress",  # the share of operations scheduled
    "crowding",  # unfinished jobs for each machine
    "job_bound_gap",  # the lower bound, less the bound that jobs alone give
    "machine_bound_gap",  # the same for machines
    "mean_slack",  # the mean machine's slack
)
DURATIONS, ROUTES, SIZES = range(3)  # outside sources
NEVER: Any = np.int64(2**62)
NOBODY = -1


OPERATION = record_type(machine=np.int32, duration=np.int32)
# A job's work left before and after its last visit to a machine; `after` is -1 where it has none.
VISIT = record_type(before=np.float32, after=np.float32)
# `machine` and `duration` are those of the job's next operation; `behind` is the next job in that machine's queue.
JOB = record_type(
    position=np.int32, length=np.int32, machine=np.int32, behind=np.int32, duration=np.int32,
    free=np.int64, left=np.int64, total=np.int64,
)  # fmt: skip
# A machine's queue has the jobs whose next operation is there, arrived or not. `first` heads it, `queued` is its work,
# and `ready` is when the first of them can start. `left` is all the work still to come.
MACHINE = record_type(free=np.int64, left=np.int64, queued=np.int64, ready=np.int64, first=np.int64)
# `offered` counts the candidates, and `instants` the queued operations of no length. `now` is the decision's time, and
# `finish` is when the mean machine would be done if it never stood idle again.
SHOP = record_type(
    jobs=np.int64, machines=np.int64, operations=np.int64, longest=np.int64, scheduled=np.int64, offered=np.int64,
    work_left=np.int64, unfinished=np.int64,
    job_bound=np.int64, instants=np.int64, now=np.int64, finish=np.float64, unit=np.float64, mean_work=np.float64,
)  # fmt: skip


@jit
def draw_shops(rows: Array, keys: Array, shops: Array, operations: Array, jobs: Array, smallest: float) -> None:
    """Random instances of Taillard's kind: durations from 1 to 99, each job visiting each machine once."""
    _, most_jobs, most_machines = operations.shape
    for index, row in enumerate(rows):
        key, shop = keys[index], shops[row]
        shop.jobs = _between(math.ceil(smallest * most_jobs), most_jobs, uniform(key, SIZES, 0))
        shop.machines = _between(math.ceil(smallest * most_machines), most_machines, uniform(key, SIZES, 1))
        for job in range(shop.jobs):
            jobs[row, job].length, jobs[row, job].free = shop.machines, 0
            for position in range(shop.machines):
                draw = job * most_machines + position
                other = _between(0, position, uniform(key, ROUTES, draw))
                operations[row, job, position].duration = _between(1, 99, uniform(key, DURATIONS, draw))
                operations[row, job, position].machine = operations[row, job, other].machine
                operations[row, job, other].machine = position


@jit
def load_shop(
    row: int,
    routes: Array,
    durations: Array,
    release: Array,
    machines: int,
    shops: Array,
    operations: Array,
    jobs: Array,
) -> None:
    shops[row].jobs, shops[row].machines = len(routes), machines
    for job in range(len(routes)):
        jobs[row, job].length, jobs[row, job].free = 0, release[job]
        for position in range(routes.shape[1]):
            operation = operations[row, job, position]
            operation.machine, operation.duration = routes[job, position, 0], durations[job, position, 0]
            jobs[row, job].length += operation.machine >= 0


@jit
def _between(low: int, high: int, draw: float) -> int:
    return low + int(draw * (high - low + 1))


@jit
def start(
    rows: Array, shops: Array, operations: Array, jobs: Array, machines: Array, offers: Array,
    visits: Array, context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    for row in rows:
        shop = shops[row]
        shop.scheduled = shop.instants = shop.work_left = shop.job_bound = shop.operations = shop.longest = 0
        shop.unfinished = shop.jobs
        for machine in machines[row]:
            machine.free = machine.left = machine.queued = 0
            machine.ready, machine.first = NEVER, NOBODY
        for index in range(shop.jobs):
            job = jobs[row, index]
            job.position = job.total = 0
            shop.operations, shop.longest = shop.operations + job.length, max(shop.longest, job.length)
            _enqueue(row, index, shop, operations, jobs, machines)
            for position in range(shop.machines):
                visits[row, position, index].after = -1
            for position in range(job.length - 1, -1, -1):
                operation = operations[row, index, position]
                visit = visits[row, operation.machine, index]
                if visit.after < 0:
                    visit.after, visit.before = job.total, job.total + operation.duration
                job.total += operation.duration
                machines[row, operation.machine].left += operation.duration
            job.left = job.total
            shop.work_left += job.total
            shop.job_bound = max(shop.job_bound, job.free + job.total)
        shop.mean_work = max(shop.work_left, 1) / shop.jobs
        shop.unit = shop.mean_work / (shop.operations / shop.jobs)
        for index in range(mask.shape[1]):
            _withdraw(row, index, candidates, mask)
        _offer(row, shop, jobs, machines, offers)
        _describe(row, shop, operations, jobs, machines, offers, visits, context, candidates, mask)


@jit
def advance(
    actions: Array, status: Array, log: Array, shops: Array, operations: Array, jobs: Array, machines: Array,
    offers: Array, visits: Array, context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    """The reward is minus the idle time that the step commits the machines to, which adds up with their work to the
    makespan."""
    for row in range(len(status)):
        if not status[row].live:
            continue
        shop, chosen = shops[row], actions[row]
        finish = shop.finish
        for offer in range(shop.offered):
            _withdraw(row, offers[row, offer], candidates, mask)
        while True:
            _schedule(row, chosen, shop, operations, jobs, machines, log)
            _offer(row, shop, jobs, machines, offers)
            if shop.offered != 1:
                break
            chosen = offers[row, 0]
        if shop.offered:
            _describe(row, shop, operations, jobs, machines, offers, visits, context, candidates, mask)
        else:
            status[row].terminated = mask[row, 0] = True  # samplers dislike an empty mask, even at the end
            shop.finish = shop.job_bound
        status[row].reward = (finish - shop.finish) / shop.unit


@jit
def dispatch_by_flow_ratio(
    rows: Array, log: Array, shops: Array, operations: Array, jobs: Array, machines: Array, offers: Array
) -> None:
    for row in rows:
        shop = shops[row]
        while shop.offered:
            chosen, least = offers[row, 0], np.inf
            for index in offers[row, : shop.offered]:
                job = jobs[row, index]
                ratio = (job.total - job.left + job.duration) / max(job.total + job.duration, 1)
                if job.free <= shop.now and (ratio, index) < (least, chosen):
                    chosen, least = index, ratio
            _schedule(row, chosen, shop, operations, jobs, machines, log)
            _offer(row, shop, jobs, machines, offers)


@jit
def _withdraw(row: int, index: int, candidates: Array, mask: Array) -> None:
    mask[row, index] = False
    for column in range(len(COLUMNS)):
        candidates[row, index, column] = 0


@jit
def _schedule(row: int, index: int, shop: Any, operations: Array, jobs: Array, machines: Array, log: Array) -> None:
    job = jobs[row, index]
    machine = machines[row, job.machine]
    begin = max(job.free, machine.free)
    log[row, shop.scheduled, 0], log[row, shop.scheduled, 1] = index, begin
    job.free = machine.free = begin + job.duration
    job.left -= job.duration
    machine.left -= job.duration
    machine.queued -= job.duration
    shop.work_left -= job.duration
    shop.job_bound = max(shop.job_bound, job.free + job.left)
    shop.scheduled += 1
    shop.instants -= job.duration == 0
    waiting, machine.first, machine.ready = machine.first, NOBODY, NEVER
    while waiting != NOBODY:
        other, following = jobs[row, waiting], jobs[row, waiting].behind
        if waiting != index:
            other.behind, machine.first = machine.first, waiting
            machine.ready = min(machine.ready, max(other.free, machine.free))
        waiting = following
    job.position += 1
    if job.position < job.length:
        _enqueue(row, index, shop, operations, jobs, machines)
    else:
        shop.unfinished -= 1


@jit
def _enqueue(row: int, index: int, shop: Any, operations: Array, jobs: Array, machines: Array) -> None:
    job = jobs[row, index]
    operation = operations[row, index, job.position]
    machine = machines[row, operation.machine]
    job.machine, job.duration = operation.machine, operation.duration
    job.behind, machine.first = machine.first, index
    machine.queued += job.duration
    machine.ready = min(machine.ready, max(job.free, machine.free))
    shop.instants += job.duration == 0


@jit
def _offer(row: int, shop: Any, jobs: Array, machines: Array, offers: Array) -> None:
    """Lists the candidates of the next decision in `offers`."""
    now, here = NEVER, 0
    for index in range(shop.machines):
        here = index if machines[row, index].ready < now else here
        now = min(now, machines[row, index].ready)
    # An operation of no length frees its job at once, so the order among machines matters: offer all that can start.
    anywhere = False
    for index in range(shop.jobs if shop.instants else 0):
        job = jobs[row, index]
        if job.duration == 0 and job.position < job.length:
            anywhere |= max(job.free, machines[row, job.machine].free) == now
    deadline, count = now + 1 if anywhere else NEVER, 0
    for index in range(0 if anywhere else here, shop.machines if anywhere else here + 1):
        waiting = machines[row, index].first if machines[row, index].ready == now else NOBODY
        while waiting != NOBODY:
            job = jobs[row, waiting]
            deadline = min(deadline, max(job.free, now) + max(job.duration, 1))
            offers[row, count], count, waiting = waiting, count + 1, job.behind
    offered = 0
    for offer in range(count):
        offers[row, offered] = offers[row, offer]
        offered += jobs[row, offers[row, offer]].free < deadline
    shop.now, shop.offered = now, offered


@jit
def _describe(
    row: int, shop: Any, operations: Array, jobs: Array, machines: Array, offers: Array,
    visits: Array, context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    unit, now = shop.unit, shop.now
    machine_bound = bottleneck = finishes = 0
    for index in range(shop.machines):
        finish = max(machines[row, index].free, now) + machines[row, index].left
        bottleneck = index if finish > machine_bound else bottleneck
        machine_bound = max(machine_bound, finish)
        finishes += finish
    shop.finish = finishes / shop.machines
    # The two largest and two smallest values among the candidates give each its best rival in one pass.
    most = second_most = 0
    shortest = second_shortest = NEVER
    for offer in range(shop.offered):
        job = jobs[row, offers[row, offer]]
        most, second_most = max(most, job.left), max(second_most, min(most, job.left))
        shortest, second_shortest = min(shortest, job.duration), min(second_shortest, max(shortest, job.duration))
    job_bound = max(shop.job_bound, now + most)
    bound = max(job_bound, machine_bound)

    for offer in range(shop.offered):
        index = offers[row, offer]
        job = jobs[row, index]
        begin = max(job.free, now)
        end = begin + job.duration
        rival_left = second_most if job.left == most else most
        rival_duration = second_shortest if job.duration == shortest else shortest
        done = job.total - job.left + job.duration
        mask[row, index] = True
        candidates[row, index, 0] = job.duration / unit
        candidates[row, index, 1] = (begin - now) / unit
        candidates[row, index, 2] = job.left / shop.mean_work
        candidates[row, index, 3] = 1 - (job.position + shop.longest - job.length) / shop.longest
        candidates[row, index, 4] = done / max(done + job.left, 1)
        candidates[row, index, 5] = squash(bound - begin - job.left, 4 * unit)
        candidates[row, index, 6] = squash(bound - end - rival_left, 4 * unit)
        candidates[row, index, 7] = squash(job.left - shop.work_left / shop.unfinished, 4 * unit)
        candidates[row, index, 8] = squash(job.left - rival_left, 2 * unit)
        candidates[row, index, 9] = squash(job.duration - rival_duration, unit)
        arrival, starvation = end, 0.0
        for ahead in range(1, min(4, job.length - job.position)):
            operation = operations[row, index, job.position + ahead]
            machine = machines[row, operation.machine]
            free = max(machine.free, now)
            wait = squash(free + machine.queued - arrival, 2 * unit)
            slack = squash(bound - free - machine.left, 4 * unit)
            starvation += (1 - wait) * (1 - slack) / ahead
            if ahead == 1:
                candidates[row, index, 10] = operation.duration / unit
            if ahead <= 2:
                candidates[row, index, 9 + 2 * ahead], candidates[row, index, 10 + 2 * ahead] = wait, slack
            arrival += operation.duration
        candidates[row, index, 15] = starvation
        visit = visits[row, bottleneck, index]
        to_come = 0 <= visit.after < job.left
        candidates[row, index, 16] = squash(job.left - visit.before, 4 * unit) if to_come else 1
        candidates[row, index, 17] = squash(visit.after, 4 * unit) if to_come else 0

    here = machines[row, jobs[row, offers[row, 0]].machine]
    context[row, 0] = squash(bound - now - here.left, 4 * unit)
    context[row, 1] = squash(shop.offered - 1, 3)
    context[row, 2] = shop.scheduled / shop.operations
    context[row, 3] = squash(shop.unfinished, shop.machines)
    context[row, 4] = squash(bound - job_bound, 4 * unit)
    context[row, 5] = squash(bound - machine_bound, 4 * unit)
    context[row, 6] = squash(bound - shop.finish, 8 * unit)
