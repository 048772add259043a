"""Simulated elevator hours a CPU second, and the time and memory to dispatch 1,000 jobs on 50 machines."""

from timing import cpu_seconds, take_turns, use_one_thread

use_one_thread()

import gc
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import rlapps
from rlapps.evaluation import play
from rlapps.policies.choice import choose
from rlapps.scenario import load_scenario
from rlapps.studies.worker import GC_THRESHOLD

gc.set_threshold(GC_THRESHOLD)
HOURS = 20

for name, rule in {"down-peak": "lqf", "up-peak": "etd", "lunch": "etd", "tower": "etd"}.items():
    scenario = load_scenario(f"elevator/{name}")
    work = partial(
        play, scenario, choose(rule, scenario, Path.cwd()).policy(scenario), rlapps.Episodes.of("test", range(HOURS))
    )
    print(f"{name} under {rule}: {HOURS / take_turns({rule: partial(cpu_seconds, work)})[rule]:.0f} hours a second")

with tempfile.TemporaryDirectory() as folder:
    rng = np.random.default_rng(0)
    pairs = np.stack([rng.random((1000, 50)).argsort(1), rng.integers(1, 100, (1000, 50))], axis=2)
    np.savetxt(file := Path(folder, "large.txt"), pairs.reshape(1000, -1), "%d", header="1000 50", comments="")
    for policy in ("fdd-mwkr", "pretrained"):
        command = [
            Path(sys.executable).with_name("rlapps"),
            "evaluate",
            "jobshop/taillard",
            "--set",
            f"file={file}",
            "-p",
            policy,
        ]
        started = time.monotonic()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"1,000 x 50 under {policy}: {time.monotonic() - started:.1f} s with the report, {megabytes:.0f} MB")
