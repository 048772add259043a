"""What the SimPy base adds to the channel model, against the same source with `maxavail` in place of `decide`."""

from timing import cpu_seconds, take_turns, use_one_thread

use_one_thread()

import gc
import inspect
import types

import numpy as np
from rlapps_domains.channels import model, spectrum

import rlapps
from rlapps.evaluation import play
from rlapps.policies.rules import RulePolicy
from rlapps.scenario import load_scenario
from rlapps.studies.worker import GC_THRESHOLD

gc.set_threshold(GC_THRESHOLD)  # as in a worker, and for all alike
EPISODES = 40
SETTINGS = {"warm_up": 5, "minutes": 10}
scenario = load_scenario("channels/7x7", SETTINGS)
episodes = rlapps.Episodes.of("test", range(EPISODES))
LOST, FREED, REFUSE = (spectrum.COLUMNS.index(name) for name in ("cells_lost", "cells_freed", "refuse"))
HIGHEST_FIRST = np.arange(scenario.spaces.choices) / 2048
blocking = {}


def maxavail(context, candidates, mask):
    scores = candidates[:, FREED] + HIGHEST_FIRST if context[0] else -candidates[:, LOST] - 1e4 * candidates[:, REFUSE]
    return int(np.where(mask, scores, -np.inf).argmax())


wired = types.ModuleType(model.__name__)
vars(wired).update(__package__=model.__package__, maxavail=maxavail)
exec(inspect.getsource(model).replace("yield self.decide()", "maxavail(*self.observation)"), vars(wired))


def wired_in():
    blocking["wired in"] = []
    for key in episodes.keys.tolist():
        network = wired.CellularNetwork(
            scenario.settings, "test", key, scenario.spaces, scenario.spaces.allocate(1).take(0)
        )
        network.hidden = np.zeros(len(scenario.spaces.hidden))
        network.start()
        network.env.run(until=network.horizon)
        blocking["wired in"].append(network.measure()["blocking"])


def evaluation():
    policy = RulePolicy(scenario.rules["maxavail"], scenario.spaces, {})
    blocking["evaluation"] = play(scenario, policy, episodes).rows["blocking"].tolist()


def single_env():
    env, blocking["single env"] = rlapps.make("channels/7x7", split="test", **SETTINGS), []
    for _ in range(EPISODES):
        (seen, info), over = env.reset(), False
        while not over:
            seen, _, _, over, info = env.step(maxavail(seen["context"], seen["candidates"], seen["action_mask"]))
        blocking["single env"].append(info["blocking"])


ways = {"wired in": wired_in, "evaluation": evaluation, "single env": single_env}
seconds = take_turns({name: lambda way=way: cpu_seconds(way) for name, way in ways.items()})
assert blocking["wired in"] == blocking["evaluation"] == blocking["single env"]
for name, spent in seconds.items():
    print(f"{name}: {spent:.2f} s ({spent / seconds['wired in'] - 1:+.0%})")
