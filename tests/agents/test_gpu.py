"""Training with `device="cuda"`. Policies are rebuilt from their arrays and tested on the CPU."""

import os
from pathlib import Path

import pytest
import torch
from harness import learned_return, python, stop_halfway, toy, trained
from lessons import TASKS, briefly, lesson

import rlapps
from rlapps.plugins import installed
from rlapps.policies import training as training_module
from rlapps.policies.choice import choose, load_learner
from rlapps.scenario import load_scenario

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


def allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.parametrize(("name", "form"), TASKS)
def test_it_learns_on_the_gpu(name, form):
    before = allocations()
    assert learned_return(toy("match"), *lesson(name, form), device="cuda", form=form) > 4.2
    assert allocations() > before + 100


@pytest.mark.parametrize(
    ("target", "label", "steps", "settings", "least"),
    [
        (toy("match"), "ppo", 6000, {"form": "image"}, 4.5),
        (toy("match"), "ppo", 6000, {"form": "parts"}, 4.5),
        (toy("match"), "ppo[network=attention]", 8000, {"form": "table"}, 4.5),
        (toy("match"), "ppo[network=binary]", 20_000, {}, 4.2),
        (toy("match"), "ppo[network=quantum]", 20_000, {}, 3.5),
        (toy("pick"), "ppo[network=attention]", 30_000, {}, 3),
        (toy("pick"), "ppo[network=lstm,memory=2]", 20_000, {}, 3),
        (toy("pick"), "dqn[network=lstm,memory=2]", 6000, {}, 3),
        (toy("detour"), "ppo", 4000, {}, 4.5),
        (toy("detour"), "rainbow", 4000, {"paths": 40}, 4.5),
    ],
)
def test_every_kind_of_network_learns_there(target, label, steps, settings, least):
    assert learned_return(target, label, steps, device="cuda", **settings) > least


@pytest.mark.parametrize("name", installed("agents"))
def test_every_learner_takes_the_device(name):
    if load_learner(name).needs == "copy":
        pytest.skip("A planner does not train.")
    assert trained(*briefly(name), 150, device="cuda")[1].curve


@pytest.mark.parametrize("label", ["ppo", "es", "rainbow", "ppo[network=lstm,memory=2]"])
@pytest.mark.parametrize("then", ["cuda", "cpu"])
def test_a_stopped_training_goes_on_with_or_without_the_gpu(label, then, monkeypatch):
    monkeypatch.setattr(training_module, "CHECKPOINT_SECONDS", 0)
    scenario, seen = load_scenario(toy("match")), []
    learner = choose(label, scenario, Path.cwd()).learner()

    def training(device, on_progress):
        return rlapps.Training(scenario, 8000, device=device, checkpoint=Path("checkpoint"), on_progress=on_progress)

    with pytest.raises(InterruptedError):
        learner.train(training("cuda", stop_halfway))
    learner.train(training(then, seen.append))
    assert seen[0] > 0.5 and seen[-1] == 1


@pytest.mark.parametrize("label", ["ppo", "sb3-ppo[n_steps=32,learning_rate=0.01,gamma=0]"])
def test_a_policy_from_the_gpu_scores_the_same_on_a_machine_without_one(label):
    results = rlapps.train(toy("match"), label, steps=8000, seeds=1, device="cuda", out="run")
    printed = python(
        f"""
        import rlapps
        print(rlapps.evaluate({toy("match")!r}, ["./run"]).episodes["return"].mean())
        """,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert float(printed) == results.episodes["return"].mean() > 4.2
