"""How often do intervals from logs cover the truth, and how often is a learner called better than cash by luck?"""

from timing import use_one_thread

use_one_thread()

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import rlapps
from rlapps.exact import exact_return
from rlapps.logs.estimation import EstimateOptions, Judge
from rlapps.logs.targets import read_candidate
from rlapps.policies.choice import choose
from rlapps.scenario import load_scenario

LOGS, HISTORIES = 200, 20


def coverage(name: str, logged: str, target: str, steps: int) -> None:
    scenario, rows = load_scenario(name), []
    player, training = choose(logged, scenario, Path.cwd()).policy(scenario), rlapps.Training(scenario, 1)
    candidate = read_candidate(target, training.play(player, 100), scenario)
    truth = exact_return(scenario.model, scenario.spaces, candidate.policies[0])
    for _ in range(LOGS):
        rows += Judge(training.play(player, steps), EstimateOptions()).rows(candidate)
    found = pd.DataFrame(rows)
    covered = ((found.low <= truth) & (truth <= found.high)).groupby(found.estimator, sort=False).mean()
    size, told = found.effective_sample_size.median(), found.can_tell.mean()
    print(
        f"{name}, {target} from {logged}: sample size {size:.0f}, answered {told:.0%}\n{covered.to_string()}",
        flush=True,
    )


def martingales() -> None:
    verdicts = []
    for history in range(HISTORIES):
        returns = 0.015 * np.random.default_rng(history).normal(size=(2520, 5))
        dates = pd.bdate_range("2010-01-04", periods=len(returns), name="date")
        pd.DataFrame(100 * (1 + returns).cumprod(0), dates, list("ABCDE")).to_csv("prices.csv")
        results = rlapps.compare(
            "trading/portfolio", ["cash", "es"], reference="cash", seeds=3, steps=1_000_000, workers=1,
            settings={"file": "prices.csv"}, progress=False, out=str(history),
        )  # fmt: skip
        verdicts.append(results.summary().query("policy == 'es'").verdict.iat[0])
    print(f"Martingale prices, es against cash: {pd.Series(verdicts).value_counts().to_dict()}")


with tempfile.TemporaryDirectory() as folder, chdir(folder):
    if "prices" not in sys.argv:
        coverage("treatment/sepsis", "clinicians[exploration=0.3]", "clinicians[exploration=0.1]", 11_700)
        coverage("treatment/icu-sepsis", "clinicians", "value-iteration[mix=0.9,mix_with=clinicians]", 18_000)
        coverage("treatment/smart", "random", "closed-form", 1200)
    if "logs" not in sys.argv:
        martingales()
