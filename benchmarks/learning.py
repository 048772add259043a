"""One training and its test, in this process, as a study's jobs would do them."""

import gc
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rlapps.api import prepare
from rlapps.policies.choice import Choice
from rlapps.studies.jobs import run_job, unpack
from rlapps.studies.worker import GC_THRESHOLD

gc.set_threshold(GC_THRESHOLD)


class Run(NamedTuple):
    steps: int
    seconds: float
    score: float  # the primary metric


def learn(scenario, learner, steps=None, run=0, split="test", **options):
    (contest,) = prepare("train", scenario, learner, {"steps": steps, "seeds": run + 1, **options})[1]
    trial = contest.trials[learner][run]
    files = run_job(trial.train)
    facts = json.loads(files.pop("facts.json"))
    test = replace(trial.test, policy=Choice(learner, "saved", "", files=files))
    if split == "validation":  # but not those that chose the checkpoint
        test = replace(test, split=split, first=2**32, episodes=200)
    scores = unpack(run_job(test)["episodes"])[contest.scenario.primary.name]
    return Run(facts["steps"], facts["cpu_seconds"], float(scores.mean()))


def learn_for_speed(scenario, learner, steps, **options):
    """Validation and the test are cut to one episode, which leaves the time that training takes."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "scenario.toml")).write_text(f"extends = {scenario!r}\nvalidation_episodes = 1")
        return learn(file, learner, steps, episodes=1, **options)
