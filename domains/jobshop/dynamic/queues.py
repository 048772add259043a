"""The machines' queues, and what a free machine sees of its own, compiled."""

import numpy as np

from rlapps import Array, jit, record_type, squash

SHOWN = 128  # of a longer queue, the jobs that have waited longest
# Times are in units of the mean duration.
COLUMNS = (
    "duration",
    "log_duration",
    "next_duration",
    "next_queue",  # the work at its next machine: queued, and left of the running operation
    "next_idle",  # how long that machine would stand idle even so, squashed into (-1, 1) like the other gaps below
    "waited",  # in this queue
    "due_in",
    "work_left",
    "operations_left",
    "slack",  # due_in less work_left
    "slack_per_operation",  # squashed
    "urgency",  # exp(-slack / work_left), at most 1
    "risk",  # the share that the work queued on its way makes of that work and its slack
    "weight",
)
CONTEXT = ("queue", "queued_work", "shop_work", "late_share")
NOBODY = -1
# `behind` is the next job in the same queue.
JOB = record_type(
    position=np.int64,
    length=np.int64,
    behind=np.int64,
    joined=np.float64,
    left=np.float64,
    due=np.float64,
    weight=np.float64,
)
MACHINE = record_type(first=np.int64, last=np.int64, queued=np.float64, free=np.float64)


@jit
def join(index: int, now: float, jobs: Array, machines: Array, routes: Array, durations: Array) -> int:
    """Queues a job for its next operation. Returns the machine, or NOBODY if the job is done."""
    job = jobs[index]
    if job.position == job.length:
        return NOBODY
    machine = machines[routes[index, job.position]]
    if machine.first == NOBODY:
        machine.first = index
    else:
        jobs[machine.last].behind = index
    job.behind, job.joined, machine.last = NOBODY, now, index
    machine.queued += durations[index, job.position]
    return routes[index, job.position]


@jit
def take(here: int, place: int, now: float, jobs: Array, machines: Array, durations: Array) -> tuple[int, int, float]:
    """Starts the job at this place in the queue. Returns it, the operation's position and its duration."""
    machine, ahead, index = machines[here], NOBODY, machines[here].first
    for _ in range(place):
        ahead, index = index, jobs[index].behind
    job = jobs[index]
    if ahead == NOBODY:
        machine.first = job.behind
    else:
        jobs[ahead].behind = job.behind
    machine.last = ahead if job.behind == NOBODY else machine.last
    duration = durations[index, job.position]
    machine.queued, machine.free = machine.queued - duration, now + duration
    job.position, job.left = job.position + 1, job.left - duration
    return index, job.position - 1, duration


@jit
def describe_queue(
    here: int, now: float, unit: float, jobs: Array, machines: Array, routes: Array, durations: Array, context: Array,
    candidates: Array, mask: Array,
) -> None:  # fmt: skip
    index, place, late = machines[here].first, 0, 0
    while index != NOBODY and place < len(mask):
        job, row = jobs[index], candidates[place]
        duration, slack, operations = (
            durations[index, job.position],
            job.due - now - job.left,
            job.length - job.position,
        )
        ahead = row[2] = row[3] = row[4] = 0.0
        for position in range(job.position + 1, job.length):
            machine = machines[routes[index, position]]
            work = machine.queued + max(machine.free - now, 0.0)
            if position == job.position + 1:
                row[2], row[3], row[4] = durations[index, position] / unit, work / unit, squash(duration - work, unit)
            ahead += work
        ahead += machines[here].queued - duration + unit / 100
        row[0], row[1], row[5] = duration / unit, np.log(duration / unit + 0.02), (now - job.joined) / unit
        row[6], row[7], row[8], row[9] = (job.due - now) / unit, job.left / unit, operations, slack / unit
        row[10], row[11] = (
            squash(slack / operations, 2 * unit),
            np.exp(-max(slack, 0.0) / (max(job.left, 0.0) + unit / 100)),
        )
        row[12], row[13] = ahead / (ahead + max(slack, 0.0)), job.weight
        mask[place], index, place, late = True, job.behind, place + 1, late + (slack < 0)
    context[0], context[1], context[3] = squash(place, 5), squash(machines[here].queued, 5 * unit), late / place
    context[2] = squash(machines["queued"].mean(), 5 * unit)
    while place < len(mask) and mask[place]:
        mask[place], candidates[place], place = False, 0, place + 1
