"""The flexible shop's dynamics and features, compiled.

A job is on offer, with all its machines, if it could start before any operation could finish. A machine's price says
how much it is in demand: prices are those at which the remaining work spreads about evenly.
"""

from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit, record_type, squash

from ..kernel import NEVER

# Times are in units of the shop's mean duration; those without a natural limit are squashed into (-1, 1).
COLUMNS = (
    "duration",
    "delay",  # after the earliest start of any pair
    "idle",  # how long the machine would wait for this job
    "extra_duration",  # above the operation's shortest
    "extra_end",  # after the operation's earliest end
    "extra_cost",  # price times duration, above the operation's least
    "regret",  # the cost of the operation's next cheapest machine, less this one's
    "only_machine",
    "work_left",  # by mean durations, this operation included, as a share of the mean job's work
    "operations_left",
    "job_slack",  # how long the job could still wait before it raises the bound on the makespan
    "price",
    "machine_slack",  # the same for the machine, with the work that is likely to come to it
    "firm_slack",  # the same, with only the work that no other machine can do
    "rival_demand",  # how many other offered jobs are likely to need this machine
    "rival_slack",  # the least slack that one of those would have left
    "next_wait",  # the queue that the job's next operation would meet; negative if its machine would stand idle
    "next_price",
    "bottleneck_pull",  # the prices of the machines that the job needs next, weighted by nearness
)
CONTEXT = ("progress", "crowding", "job_bound_gap", "machine_bound_gap")
SOFTNESS = 0.25  # an option that costs this much more than another gets 1 / e of its share
FIRST_ROUNDS, REPRICINGS = 12, 12

OPTION = record_type(machine=np.int32, duration=np.int32, share=np.float32)
OPERATION = record_type(options=np.int32, machine=np.int32, start=np.int64, mean=np.float64, expected=np.float64)
# `left` is by mean durations and `expected` by the options' shares.
JOB = record_type(
    position=np.int32, length=np.int32, offered=np.bool_, free=np.int64, left=np.float64, expected=np.float64
)
MACHINE = record_type(
    free=np.int64, price=np.float64, load=np.float64, firm=np.float64, demand=np.float64, queued=np.float64,
    urgent=np.float64, second_urgent=np.float64,
)  # fmt: skip
SHOP = record_type(
    jobs=np.int64, machines=np.int64, operations=np.int64, scheduled=np.int64, makespan=np.int64, now=np.int64,
    pairs=np.int64, only=np.int64, unit=np.float64,
)  # fmt: skip


@jit
def start(
    row: int, routes: Array, durations: Array, release: Array, machine_count: int, unit: float, shops: Array,
    jobs: Array, machines: Array, operations: Array, options: Array, context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    shop = shops[row]
    shop.jobs, shop.machines, shop.unit = len(routes), machine_count, unit
    shop.operations = shop.scheduled = shop.makespan = shop.now = 0
    for machine in machines[row]:
        machine.free, machine.price = 0, 1
    for index in range(shop.jobs):
        job = jobs[row, index]
        job.position, job.length, job.free, job.left = 0, 0, release[index], 0
        while job.length < routes.shape[1] and routes[index, job.length, 0] >= 0:
            operation, count = operations[row, index, job.length], 0
            while count < routes.shape[2] and routes[index, job.length, count] >= 0:
                option = options[row, index, job.length, count]
                option.machine, option.duration = routes[index, job.length, count], durations[index, job.length, count]
                count += 1
            operation.options, operation.mean = count, durations[index, job.length].sum() / count
            operation.machine, operation.start = routes[index, job.length, 0], -1
            job.left, job.length = job.left + operation.mean, job.length + 1
        shop.operations += job.length
    candidates[row], mask[row] = 0, False
    _reprice(shop, jobs[row], machines[row], operations[row], options[row], FIRST_ROUNDS)
    _offer(shop, jobs[row], machines[row], operations[row], options[row])
    _describe(shop, jobs[row], machines[row], operations[row], options[row], context[row], candidates[row], mask[row])


@jit
def advance(
    actions: Array, status: Array, shops: Array, all_jobs: Array, all_machines: Array, all_operations: Array,
    all_options: Array, context: Array, candidates: Array, mask: Array,
) -> None:  # fmt: skip
    for row in range(len(status)):
        if not status[row].live:
            continue
        shop, jobs, machines, operations, options = (
            shops[row],
            all_jobs[row],
            all_machines[row],
            all_operations[row],
            all_options[row],
        )
        before, chosen = shop.makespan, actions[row]
        for pair in range(mask.shape[1]):
            if mask[row, pair]:
                mask[row, pair], candidates[row, pair] = False, 0
        while True:
            _schedule(chosen // options.shape[2], chosen % options.shape[2], shop, jobs, machines, operations, options)
            _offer(shop, jobs, machines, operations, options)
            if shop.scheduled % (shop.operations // REPRICINGS + 1) == 0 and shop.pairs:
                _reprice(shop, jobs, machines, operations, options, 2)
            if shop.pairs != 1:
                break
            chosen = shop.only
        if shop.pairs:
            _describe(shop, jobs, machines, operations, options, context[row], candidates[row], mask[row])
        else:
            status[row].terminated = mask[row, 0] = True  # samplers dislike an empty mask, even at the end
        status[row].reward = (before - shop.makespan) / shop.unit


@lean_jit
def _schedule(
    index: int, choice: int, shop: Any, jobs: Array, machines: Array, operations: Array, options: Array
) -> None:
    job = jobs[index]
    operation, chosen = operations[index, job.position], options[index, job.position, choice]
    operation.machine, operation.start = chosen.machine, max(job.free, machines[chosen.machine].free)
    job.free = machines[chosen.machine].free = operation.start + chosen.duration
    for number in range(operation.options):
        option = options[index, job.position, number]
        machines[option.machine].load -= option.share * option.duration
    machines[chosen.machine].firm -= chosen.duration * (operation.options == 1)
    job.position, job.left, job.expected = (
        job.position + 1,
        job.left - operation.mean,
        job.expected - operation.expected,
    )
    shop.scheduled, shop.makespan = shop.scheduled + 1, max(shop.makespan, job.free)


@lean_jit
def _offer(shop: Any, jobs: Array, machines: Array, operations: Array, options: Array) -> None:
    now = deadline = NEVER
    for index in range(shop.jobs):
        job = jobs[index]
        for number in range(operations[index, job.position].options if job.position < job.length else 0):
            option = options[index, job.position, number]
            begin = max(job.free, machines[option.machine].free)
            now, deadline = min(now, begin), min(deadline, begin + max(option.duration, 1))
    shop.now, shop.pairs = now, 0
    for index in range(shop.jobs):
        job = jobs[index]
        count, job.offered = operations[index, job.position].options if job.position < job.length else 0, False
        for number in range(count):
            job.offered |= max(job.free, machines[options[index, job.position, number].machine].free) < deadline
        if job.offered:
            shop.pairs, shop.only = shop.pairs + count, index * options.shape[2]


@lean_jit
def _reprice(shop: Any, jobs: Array, machines: Array, operations: Array, options: Array, rounds: int) -> None:
    """Each round shares the remaining work out by cost, then raises the prices of machines that would end late."""
    for _ in range(rounds):
        for machine in machines:
            machine.load = machine.firm = 0
        for index in range(shop.jobs):
            job = jobs[index]
            job.expected = 0
            for position in range(job.position, job.length):
                operation, least, total = operations[index, position], np.inf, 0.0
                own = options[index, position, : operation.options]
                for option in own:
                    least = min(least, machines[option.machine].price * option.duration)
                for option in own:
                    extra = machines[option.machine].price * option.duration - least
                    option.share = np.exp(-extra / (SOFTNESS * shop.unit)) if extra else 1
                    total += option.share
                operation.expected = 0
                for option in own:
                    option.share /= total
                    operation.expected += option.share * option.duration
                    machines[option.machine].load += option.share * option.duration
                machines[own[0].machine].firm += own[0].duration * (len(own) == 1)
                job.expected += operation.expected
        latest, total = shop.unit, 0.0
        for machine in machines[: shop.machines]:
            latest = max(latest, max(machine.free - shop.now, 0) + machine.load)
        for machine in machines[: shop.machines]:
            # The power below 1 draws prices back together, so that no machine's time becomes free.
            machine.price = machine.price**0.85 * np.exp((max(machine.free - shop.now, 0) + machine.load) / latest - 1)
            total += machine.price
        for machine in machines[: shop.machines]:
            machine.price *= shop.machines / total


@lean_jit
def _describe(
    shop: Any,
    jobs: Array,
    machines: Array,
    operations: Array,
    options: Array,
    context: Array,
    candidates: Array,
    mask: Array,
) -> None:
    unit, now = shop.unit, shop.now
    job_bound, machine_bound, unfinished = 0.0, 0.0, 0
    for machine in machines[: shop.machines]:
        machine_bound = max(machine_bound, max(machine.free, now) + machine.load)
        machine.demand = machine.queued = machine.urgent = machine.second_urgent = 0
    for index in range(shop.jobs):
        job = jobs[index]
        if job.position < job.length:
            job_bound, unfinished = max(job_bound, max(job.free, now) + job.expected), unfinished + 1
            for option in options[index, job.position, : operations[index, job.position].options]:
                machine, need = machines[option.machine], _need(job, option)
                machine.demand += job.offered * option.share
                machine.queued += option.share * option.duration
                machine.urgent, machine.second_urgent = (
                    max(machine.urgent, need),
                    max(machine.second_urgent, min(machine.urgent, need)),
                )
    bound = max(job_bound, machine_bound)

    for index in range(shop.jobs):
        job = jobs[index]
        if not job.offered:
            continue
        operation = operations[index, job.position]
        own = options[index, job.position, : operation.options]
        shortest, earliest, cheapest, second_cheapest = NEVER, NEVER, np.inf, np.inf
        for option in own:
            cost = machines[option.machine].price * option.duration
            shortest = min(shortest, option.duration)
            earliest = min(earliest, max(job.free, machines[option.machine].free) + option.duration)
            cheapest, second_cheapest = min(cheapest, cost), min(second_cheapest, max(cheapest, cost))
        next_free = next_price = pull = 0.0
        for ahead in range(1, min(4, job.length - job.position)):
            for option in options[index, job.position + ahead, : operations[index, job.position + ahead].options]:
                machine = machines[option.machine]
                pull += option.share * machine.price / ahead
                if ahead == 1:
                    next_free += option.share * (max(machine.free, now) + machine.queued)
                    next_price += option.share * machine.price
        for number, option in enumerate(own):
            machine, pair = machines[option.machine], index * options.shape[2] + number
            begin, cost, row = max(job.free, machine.free), machine.price * option.duration, candidates[pair]
            end, rival = (
                begin + option.duration,
                machine.second_urgent if _need(job, option) == machine.urgent else machine.urgent,
            )
            mask[pair] = True
            row[0], row[1], row[2] = (
                option.duration / unit,
                squash(begin - now, unit),
                squash(begin - max(machine.free, now), unit),
            )
            row[3], row[4], row[5] = (
                (option.duration - shortest) / unit,
                squash(end - earliest, unit),
                squash(cost - cheapest, unit),
            )
            row[6] = 1 if len(own) == 1 else squash((second_cheapest if cost == cheapest else cheapest) - cost, unit)
            row[7], row[8] = len(own) == 1, job.left * shop.jobs / (unit * shop.operations)
            row[9] = (job.length - job.position) * shop.jobs / shop.operations
            row[10] = squash(bound - end - job.expected + operation.expected, 3 * unit)
            row[11] = np.log(machine.price)
            row[12] = squash(bound - end - machine.load + option.share * option.duration, 2 * unit)
            row[13] = squash(bound - end - machine.firm + option.duration * (len(own) == 1), 3 * unit)
            row[14] = squash(machine.demand - option.share, 1)
            row[15] = squash(bound - end - rival, 3 * unit) if rival else 1
            row[16], row[17], row[18] = (
                squash(next_free - end, 2 * unit) if next_price else 0,
                squash(next_price, 1),
                squash(pull, 2),
            )
    context[0], context[1] = shop.scheduled / shop.operations, squash(unfinished, shop.machines)
    context[2], context[3] = squash(bound - job_bound, 4 * unit), squash(bound - machine_bound, 4 * unit)


@jit
def _need(job: Any, option: Any) -> float:
    """The job's remaining work, if it is on offer and likely to want this machine."""
    return job.expected if job.offered and option.share > 0.3 else 0.0
