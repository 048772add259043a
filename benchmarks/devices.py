"""Training steps a second on the clock, on one core and with `device="cuda"`. Validation is cut to one episode."""

from timing import take_turns, use_one_thread

use_one_thread()

import time
from functools import partial

import torch
from learning import learn_for_speed

CASES = [
    ("gym:CartPole-v1", "dqn", 20_000),
    ("jobshop/taillard", "ppo", 100_000),
    ("jobshop/taillard", "sb3-maskable-ppo", 20_000),
    ("routing/nsfnet", "ppo", 50_000),
    ("jobshop/taillard", "ppo[hidden=512,512]", 40_000),
]


def rate(scenario, learner, steps, device):
    started = time.perf_counter()
    return learn_for_speed(scenario, learner, steps, device=device).steps / (time.perf_counter() - started)


print(torch.cuda.get_device_name(), "with torch", torch.__version__)
for scenario, learner, steps in CASES:
    rate(scenario, learner, 1, "cuda")  # compiles, and loads the GPU's kernels
    cpu, cuda = take_turns({one: partial(rate, scenario, learner, steps, one) for one in ("cpu", "cuda")}, 3).values()
    print(f"{scenario}, {learner}: {cpu:,.0f} on the CPU, {cuda:,.0f} on the GPU ({cuda / cpu:.1f}x)", flush=True)
