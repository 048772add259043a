"""Steps a second on NSFNET, against a plain NetworkX loop that does the original environment's work; and set-up time.

The original, DRL-GNN, is not a package. Give a large topology's path as the argument to time that too.
"""

from timing import cpu_seconds, env_rate, take_turns, use_one_thread

use_one_thread()

import random
import resource
import sys
from functools import partial
from itertools import islice, pairwise, permutations

import networkx as nx
import numpy as np
from rlapps_domains.routing.topologies import classic

import rlapps

GRAPH = classic("nsfnet")
LINKS = {ends: number for number, link in enumerate(GRAPH.edges) for ends in permutations(link)}
PATHS = {pair: list(islice(nx.shortest_simple_paths(GRAPH, *pair), 4)) for pair in permutations(GRAPH, 2)}
PAIRS, STEPS = list(PATHS), 100_000


def plain_loop() -> None:
    state = np.full((len(GRAPH.edges), 2), 200.0)
    for _ in range(STEPS):
        size, path = random.choice((8, 32, 64)), random.choice(PATHS[random.choice(PAIRS)])
        for ends in pairwise(path):
            state[LINKS[ends]][0] -= size
            if state[LINKS[ends]][0] < 0:
                state = np.full_like(state, 200.0)
                break


ours = {name: partial(env_rate, "routing/nsfnet", size) for name, size in (("single", None), ("vector", 256))}
print(
    {
        name: f"{rate:,.0f}"
        for name, rate in take_turns({"plain loop": lambda: STEPS / cpu_seconds(plain_loop)} | ours).items()
    }
)
for file in sys.argv[1:]:
    seconds = cpu_seconds(lambda file=file: rlapps.make("routing/nsfnet", file=file).reset())
    print(f"{file}: ready in {seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
