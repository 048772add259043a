"""Reads a planner's own table: a row for each operation, in routing order."""

from pathlib import Path

import numpy as np

from rlapps import Array, Table, read_table

from .instance import MAX_DURATION, Instance, Orders, Routing

COLUMNS = {
    "job": ("job id", "job name", "order id"),
    "machine": ("machine id", "machine name", "resource", "work centre", "work center"),
    "duration": ("processing time", "time"),
    "release": ("release date", "release time"),
    "due": ("due date", "due time"),
    "weight": (),
    "step": ("sequence",),
}
FINEST = 10**6  # ticks to the user's unit
TIME = "a number in the unit of the durations, counted from the start of the plan"


def read_plan(path: Path) -> Instance:
    table = read_table(path, COLUMNS, required=["job", "machine", "duration"])
    (job, job_names, job_note), (machine, machine_names, machine_note) = (
        _names(table, key) for key in ("job", "machine")
    )
    durations = table.numbers("duration")
    table.refuse(durations > MAX_DURATION, "duration", f"must be at most {MAX_DURATION:,}")
    release, due, weight = (_of_jobs(table, column, job) for column in ("release", "due", "weight"))
    release = np.nan_to_num(release)
    ticks, times = 1, np.concatenate([durations, release])
    while (
        ticks < FINEST
        and 10 * ticks * durations.max() <= MAX_DURATION
        and np.abs(times * ticks - np.round(times * ticks)).max() > 1e-7
    ):
        ticks *= 10
    steps = table.numbers("step") if "step" in table else np.arange(len(table))
    options: list[dict[float, dict[int, int]]] = [{} for _ in job_names]
    for row, duration in enumerate(np.round(durations * ticks).astype(int).tolist()):
        choices = options[job[row]].setdefault(steps[row], {})
        if machine[row] in choices:
            raise table.error(row, "an earlier row has the same job, step and machine")
        choices[machine[row]] = duration
    jobs: list[Routing] = [[list(own[step].items()) for step in sorted(own)] for own in options]
    orders = Orders(job_names, np.round(release * ticks).astype(np.int64), due * ticks, np.nan_to_num(weight, nan=1))
    return Instance.of(path, path.stem, jobs, machine_names, orders=orders, ticks=ticks, notes=job_note + machine_note)


def _names(table: Table, column: str) -> tuple[Array, Array, tuple[str, ...]]:
    """Each row's number for its name, the names as first spelt, and a note if spellings were merged."""
    spelt = table.text(column)
    numbers = spelt.str.normalize("NFKC").str.casefold().factorize()[0]
    names = spelt.to_numpy(str)[np.unique(numbers, return_index=True)[1]]
    merged = np.flatnonzero(spelt.to_numpy(str) != names[numbers])[:1]
    return (
        numbers,
        names,
        tuple(
            f"The {column}s {spelt.iloc[row]!r} and {str(names[numbers[row]])!r} were read as one." for row in merged
        ),
    )


def _of_jobs(table: Table, column: str, job: Array) -> Array:
    """A job's value may stand on any of its rows, or on all; NaN where it has none."""
    values = table.numbers(
        column, default=np.nan, low=-np.inf if column == "due" else 0, kind="a number" if column == "weight" else TIME
    )
    table.refuse(np.abs(values) > 1e12, column, "must be at most 1e12")
    given, of_job = np.flatnonzero(~np.isnan(values)), np.full(job.max() + 1, np.nan)
    of_job[job[given[::-1]]] = values[given[::-1]]
    table.refuse(~np.isnan(values) & (values != of_job[job]), column, "must be the same on all of a job's rows")
    return of_job
