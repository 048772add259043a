"""A checker for job-shop schedules that knows nothing of the simulators."""

from itertools import pairwise


def checked_makespan(instance, schedule):
    """Every operation once, in its order, on one of its machines, and one at a time there."""
    operations = {(row.job, row.operation): row for row in schedule.itertuples()}
    assert len(schedule) == len(operations) == (instance.routes[..., 0] >= 0).sum()
    for (job, position), row in operations.items():
        options = zip(instance.routes[job, position], instance.durations[job, position], strict=True)
        assert (row.machine, row.end - row.start) in [(instance.machine_names[m], d) for m, d in options if m >= 0]
        assert row.start >= (operations[job, position - 1].end if position else 0)
    on_machines = sorted((row.machine, row.start, row.end) for row in operations.values())
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(on_machines))
    return schedule.end.max()
