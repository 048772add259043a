"""Solvers that take a prior policy's schedule and improve it. Their `seconds` are CPU time, the prior's included."""

import threading
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from rlapps import Problem, Solution, Solver, setting

from . import search
from .instance import Instance, Schedule

SECONDS = setting(10.0, "CPU time for each instance", "seconds", gt=0, le=1_000_000)
ITERATIONS = setting(0, "If above 0, moves to make in place of seconds; the result then repeats", ge=0)
TENURE = setting(5, "A move may not be undone for between this many moves and twice as many", ge=1, le=1000)
PATIENCE = setting(20_000, "Fruitless moves before the search returns to its best schedule", ge=1)
SLICE = 2_000_000  # operations retimed between looks at the clock


def _improved(problem: Problem, seconds: float, improve: Callable[[Instance, Schedule, float], Schedule]) -> Solution:
    deadline = time.process_time() + seconds
    shop, row = problem.play_prior()
    instance, first = shop.instance(row), shop.schedule(row)
    schedule = improve(instance, first, deadline)
    instance.check(schedule)
    ends = instance.ends(schedule)
    earned = shop.status["total"][row] + (instance.ends(first).max() - ends.max()) / instance.unit
    return Solution(instance.metrics(schedule) | {"return": earned}, {"schedule": instance.table(*schedule, ends)})


def lower_bound(instance: Instance) -> int:
    """The longest job; or the work that a machine cannot avoid, with the least that comes before and after it."""
    possible = instance.routes >= 0
    shortest = np.where(possible, instance.durations, np.iinfo(np.int32).max).min(2) * instance.present.astype(np.int64)
    heads = instance.release[:, None] + shortest.cumsum(1) - shortest
    tails = shortest.sum(1, keepdims=True) - shortest.cumsum(1)
    bound = max((heads + shortest).max(), -(-shortest.sum() // instance.machines))
    tied = possible.sum(2) == 1
    machines, heads, shortest, tails = (values[tied] for values in (instance.routes[..., 0], heads, shortest, tails))
    for machine in np.unique(machines):
        own = machines == machine
        bound = max(bound, heads[own].min() + shortest[own].sum() + tails[own].min())
    return int(bound)


def tabu(
    problem: Problem, seconds: float = SECONDS, iterations: int = ITERATIONS, prior: str = "", tenure: int = TENURE,
    patience: int = PATIENCE,
) -> Solution:  # fmt: skip
    """Tabu search on the critical path, from the best rule's schedule."""

    def improve(instance: Instance, first: Schedule, deadline: float) -> Schedule:
        started, (nodes, order) = time.process_time(), search.graph_of(instance, first)
        state, memory, bound = np.zeros(1, search.SEARCH), np.zeros(2**16, np.int64), lower_bound(instance)
        state["operations"] = len(order)
        search.begin(state[0], nodes, order, instance.machines, memory)
        state["best"], best = state["makespan"], (nodes.copy(), order.copy())
        options = np.stack([instance.routes[instance.present], instance.durations[instance.present]])

        def run(until: int) -> None:
            search.tabu_search(
                state, nodes, order, *best, options, memory, problem.episode.keys[0], until, bound, tenure, patience
            )

        run(iterations)
        deadline += time.process_time() - started  # compiling is not searching
        while not iterations and state["best"][0] > bound and time.process_time() < deadline:
            run(int(state["iteration"][0]) + SLICE // (len(order) + 200) + 1)
        return search.schedule_of(best[0], len(order))

    return _improved(problem, seconds, improve)


def best(
    problem: Problem, seconds: float = SECONDS, iterations: int = ITERATIONS, prior: str = "pretrained[best_of=32]",
    tenure: int = TENURE, patience: int = PATIENCE,
) -> Solution:  # fmt: skip
    """The best of the pretrained policy's samples, improved by tabu search."""
    return tabu(problem, seconds, iterations, prior, tenure, patience)


def cp_sat(
    problem: Problem, seconds: float = SECONDS, prior: str = "",
    workers: int = setting(8, "Its threads, each with its own strategy; they share the CPU time", ge=1, le=256),
) -> Solution:  # fmt: skip
    """OR-Tools' CP-SAT, with the best rule's schedule as a hint."""
    from ortools.sat.python import cp_model

    def improve(instance: Instance, first: Schedule, deadline: float) -> Schedule:
        model, ends, (jobs, positions) = cp_model.CpModel(), instance.ends(first), instance.present.nonzero()
        horizon = int(ends.max())
        makespan = model.new_int_var(lower_bound(instance), horizon, "")
        model.add_hint(makespan, horizon)
        intervals: list[list[cp_model.IntervalVar]] = [[] for _ in range(instance.machines)]
        starts, finishes, choices = [], [], list[dict[int, Any]]()
        for index, (job, position) in enumerate(zip(jobs, positions, strict=True)):
            routes, durations = instance.routes[job, position].tolist(), instance.durations[job, position].tolist()
            starts.append(start := model.new_int_var(int(instance.release[job]), horizon, ""))
            model.add_hint(start, int(first.starts[index]))
            if max(routes[1:], default=-1) < 0:
                choices.append({routes[0]: 1})
                intervals[routes[0]].append(model.new_fixed_size_interval_var(start, durations[0], ""))
            else:
                choices.append({machine: model.new_bool_var("") for machine in routes if machine >= 0})
                model.add_exactly_one(choices[-1].values())
                for (machine, used), duration in zip(choices[-1].items(), durations, strict=False):
                    model.add_hint(used, int(machine == first.machines[index]))
                    intervals[machine].append(model.new_optional_fixed_size_interval_var(start, duration, used, ""))
            finishes.append(
                start + sum(used * duration for used, duration in zip(choices[-1].values(), durations, strict=False))
            )
        for index, (_, following) in enumerate(pairwise([*positions, 0])):
            model.add(finishes[index] <= (starts[index + 1] if following else makespan))
        for own in intervals:
            model.add_no_overlap(own)
        model.minimize(makespan)

        solver, solved = cp_model.CpSolver(), threading.Event()
        solver.parameters.num_workers = workers

        def stop_at_deadline() -> None:  # its own limit is in wall time, which would short it on a busy machine
            while not solved.wait(0.02):
                if time.process_time() >= deadline:
                    solver.stop_search()

        threading.Thread(target=stop_at_deadline, daemon=True).start()
        try:
            if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                return first
        finally:
            solved.set()
        machines = [next(machine for machine, used in choice.items() if solver.value(used)) for choice in choices]
        return Schedule(np.array(machines), np.array([solver.value(start) for start in starts]))

    return _improved(problem, seconds, improve)


SOLVERS = {"tabu": Solver(tabu), "best": Solver(best), "cp-sat": Solver(cp_sat, needs=("ortools", "solvers"))}
