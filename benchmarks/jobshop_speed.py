"""Steps a second of our job shop against JSSEnv, under random legal actions, observations and resets included.

Choosing the actions is not timed, for either. One of our steps schedules about two operations, as forced ones are
skipped; one of JSSEnv's schedules at most one.
"""

from timing import env_rate, peer_python, take_turns, use_one_thread

use_one_thread()

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from rlapps_domains.jobshop.taillard import taillard

PEER = """
import sys, time, numpy as np
from JSSEnv.envs.jss_env import JssEnv
env, spent, steps = JssEnv({"instance_path": sys.argv[1]}), 0.0, 0
seen = env.reset()
while spent < 1:
    action = np.random.choice(np.flatnonzero(seen["action_mask"]))
    started = time.perf_counter()
    seen, _, done, _, _ = env.step(action)
    if done:
        seen = env.reset()
    spent, steps = spent + time.perf_counter() - started, steps + 1
print(steps / spent)
"""


def peer(file: Path) -> float:
    return float(subprocess.check_output([peer_python("JSSEnv==1.1.0"), "-c", PEER, file]))


with tempfile.TemporaryDirectory() as folder:
    for instance in (taillard()[0], taillard()[40], taillard()[70]):
        file, shape = Path(folder, instance.name), instance.routes.shape[:2]
        pairs = np.stack([instance.routes, instance.durations], axis=2).reshape(shape[0], -1)
        np.savetxt(file, pairs, "%d", header=f"{shape[0]} {shape[1]}", comments="")
        # Larger batches of large shops fall out of the processor's cache.
        rates = take_turns(
            {
                "peer": partial(peer, file),
                "single": partial(env_rate, "jobshop/taillard", None, file=file),
                "vector": partial(env_rate, "jobshop/taillard", min(256, 6400 // shape[0]), file=file),
            }
        )
        ratios = ", ".join(
            f"{name} {rates[name]:,.0f} ({rates[name] / rates['peer']:.0f}x)" for name in ("single", "vector")
        )
        print(f"{instance.name}, {shape[0]} x {shape[1]}: JSSEnv {rates['peer']:,.0f}, {ratios}")
