"""Times every scenario through each interface, at its usual size and at ten times it, and then runs the peers' scripts.

The figures go to speeds.csv. Envs and learners are in steps a CPU second; `evaluate` is in seconds on the clock, from a
warm cache, with the largest process's megabytes. At ten times the size, it tests the best rule on two episodes.
"""

from timing import env_rate, use_one_thread

use_one_thread()

import argparse
import contextlib
import gc
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import rlapps
from rlapps.plugins import scenario_files
from rlapps.policies.choice import choose
from rlapps.scenario import load_scenario
from rlapps.studies.worker import GC_THRESHOLD

HERE, SECONDS, PATIENCE = Path(__file__).parent, 0.25, 6
PEERS = ("jobshop_speed", "driving_speed", "routing_speed", "stepped_domains", "ppo_speed", "tabular")
FAMILIES = ("ppo", "dqn", "naf", "q-learning", "es", "slateq", "shared", "sb3-ppo")
# The first of these that a scenario has is made ten times as large. Those with none have one size.
GROWING = (
    "vehicles", "channels", "floors", "jobs", "assets", "candidates", "arms", "variants", "auctions", "paths", "days",
    "states", "corridor", "slices", "horizon",
)  # fmt: skip
# A process of its own does the measuring, as a child's peak memory is never less than its parent's was.
METER = """
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run(sys.argv[1:], check=True)
print(time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Enough(Exception):
    pass


def larger(name):
    settings = load_scenario(name).spec.settings
    for key in (key for key in GROWING if isinstance(settings.get(key), int) and name != "trading/sp500"):
        with contextlib.suppress(rlapps.InputError):
            load_scenario(name, change := {key: 10 * settings[key]}).sample_batch  # noqa: B018
            return change
    return None


def stop(*_):
    raise Enough


def learner_rate(scenario, learner):
    """From the first update on, so that nothing is counted that happens once. None if two take too long."""
    marks = []

    def note(fraction):
        marks.append((training.done, time.process_time()))
        if marks[-1][1] - marks[0][1] > SECONDS:
            stop()

    # It may not fit; and within a compiled call, `Enough` becomes a SystemError.
    with contextlib.suppress(Enough, SystemError, rlapps.InputError):
        choice = choose(learner, scenario, Path.cwd())
        instance, training = choice.learner(), choice.training(scenario, 10**9, on_progress=note)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        instance.train(training)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1]) if len(marks) > 1 else None


def envs(name, settings):
    rows = 16 if issubclass(load_scenario(name).domain.simulator, rlapps.SimPyModel) else 256
    return {key: env_rate(name, size, SECONDS, **settings) for key, size in (("single", None), ("vector", rows))}


def learners(name, settings):
    scenario = load_scenario(name, settings)
    return {learner: learner_rate(scenario, learner) for learner in FAMILIES}


def evaluate(name, settings):
    scenario, command = load_scenario(name), [Path(sys.executable).with_name("rlapps"), "evaluate", name]
    for key, value in settings.items():
        rule = scenario.spec.reference or scenario.default_rules[-1]
        command += ["--set", f"{key}={value}", "--episodes", "2", "-p", rule]
    while True:
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([sys.executable, "-c", METER, *command], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        if "Compiling" not in done.stderr:
            seconds, kilobytes = map(float, done.stdout.split()[-2:])
            return {"evaluate_seconds": seconds, "evaluate_megabytes": kilobytes / 1024}


if __name__ == "__main__":
    parts = {"envs": envs, "learners": learners, "evaluate": evaluate}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(scenario_files()))
    parser.add_argument("--only", choices=[*parts, "peers"], action="append")
    options, path = parser.parse_args(), HERE / "speeds.csv"
    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGPROF, stop)
    for part in (part for part in parts if part in (options.only or parts)):
        for name in options.scenarios:
            for settings in [{}, *filter(None, [larger(name)])]:
                size = ",".join(f"{key}={value}" for key, value in settings.items()) or "usual"
                row = pd.DataFrame([parts[part](name, settings)], dtype=float).assign(scenario=name, size=size)
                print(row.dropna(axis=1).round(1).to_dict("records")[0], flush=True)
                table = pd.concat([pd.read_csv(path) if path.exists() else None, row])
                table = table.groupby(["scenario", "size"]).last().map(lambda value: float(f"{value:.3g}"))
                table.to_csv(path, float_format="%.10g")
    for script in PEERS if "peers" in (options.only or ["peers"]) else ():
        subprocess.run([sys.executable, HERE / f"{script}.py"], check=True)
