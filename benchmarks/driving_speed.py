"""Decisions a CPU second of our driving tasks against highway-env's, under random actions, resets included."""

from timing import env_rate, peer_python, take_turns, use_one_thread

use_one_thread()

import subprocess
from functools import partial

PEER = """
import sys, time, gymnasium, highway_env
env, steps = gymnasium.make(sys.argv[1]), 0
env.reset(seed=0)
started = time.process_time()
while time.process_time() - started < 2:
    if any(env.step(env.action_space.sample())[2:4]):
        env.reset()
    steps += 1
print(steps / (time.process_time() - started))
"""


def peer(task: str) -> float:
    return float(
        subprocess.check_output([peer_python("highway-env==1.12.2"), "-W", "ignore", "-c", PEER, f"{task}-v0"]).split()[
            -1
        ]
    )


for task in ("highway-fast", "highway", "merge", "intersection", "roundabout", "parking"):
    ours = {name: partial(env_rate, f"driving/{task}", size) for name, size in (("single", None), ("vector", 256))}
    rates = take_turns({"peer": partial(peer, task)} | ours, rounds=3)
    ratios = ", ".join(f"{name} {rates[name]:,.0f} ({rates[name] / rates['peer']:,.0f}x)" for name in ours)
    print(f"{task}: highway-env {rates['peer']:.1f}, {ratios}")

for vehicles in (20, 200, 2000):
    rate = env_rate("driving/highway-fast", 16, vehicles=vehicles, traffic_crashes=True)
    print(f"{vehicles} vehicles: {1e6 / rate / (vehicles + 1):.2f} microseconds for each, a decision")
