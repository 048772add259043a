"""Each learner from logs, by what it learns."""

import re

import numpy as np
import pandas as pd
import pytest
from harness import cli, exactly, learned_return, toy, trained, write
from rlapps_agents.offline.fitted_q import FittedQ

import rlapps

BMI = {"stages": ["A1=gender,race,parentBMI,baselineBMI", "A2=month4BMI"], "probability": 0.5}
TERMS = (
    "main=gender+race+parentBMI+baselineBMI,gender+parentBMI+month4BMI,contrast=gender+parentBMI,parentBMI+month4BMI"
)


@pytest.fixture
def bmi(data):
    table = pd.read_csv(data / "treatment/smart_bmi.csv")
    table.assign(y=100 * (1 - table.month12BMI / table.baselineBMI)).to_csv("bmi.csv", index=False)
    return "bmi.csv"


def test_the_published_coefficients_and_regime(bmi):
    stages = [word for stage in BMI["stages"] for word in ("--stage", stage)]
    printed = cli("estimate", bmi, *stages, "--probability", 0.5, "-p", f"regression-q[{TERMS}]", "--out", "out").stdout
    lines = [line for line in printed.splitlines() if re.match(r"Stage \d|  Q =", line)]
    found = [float(text.replace(" ", "")) for line in lines for text in re.findall(r"-? ?\d+\.\d+", line)]
    published = [4.5484118, 0.3189128, -0.1501112, 38.83160227, -0.70842181, 0.01415719, -0.26714110, -0.57425620]
    published += [-7.38708909, 0.20223376, 0.02815973, 41.2884512, -0.6489144, -0.1550899, -0.8206701]
    assert found == pytest.approx(published, abs=5e-6) and lines[0].startswith("Stage 1: give MR if")
    assert "this log cannot tell" in printed  # 210 patients are too few

    policy = rlapps.load_policy(re.search("Saved policy: (.*)", printed)[1])
    log = rlapps.read_log(bmi, **BMI)
    advice = [policy.predict(context, [1, 1]) for context in log.seen.context[log.states]]
    assert (advice[::2].count("MR"), advice[1::2].count("MR")) == (94, 112)


def test_the_published_values_of_fixed_regimes(bmi):
    regimes = [f"always[action={pair}]" for pair in ("MR,MR", "MR,CD", "CD,MR", "CD,CD")]
    summary = rlapps.estimate(bmi, regimes, **BMI).summary()
    assert summary.query("estimator == 'weighted'")["mean"].tolist() == pytest.approx(
        [6.201568, 3.523643, 8.063114, 7.917462]
    )


def test_a_trial_with_blanks_and_a_second_stage_for_some(data):
    table = pd.read_csv(data / "treatment/smart_adhd.csv")
    table["a2"] = table.a2.mask(table.r == 1)
    regimes = [f"always[action={pair}]" for pair in ("1,1", "1,-1", "-1,1", "-1,-1")]
    stages = ["a1=o11,o12,o13,o14", "a2=o21,o22"]
    summary = rlapps.estimate(table, [*regimes, "regression-q"], stages=stages, probability=0.5).summary()
    assert summary.query("estimator == 'weighted'")["mean"][:4].tolist() == pytest.approx(
        [2.65333, 3.50667, 2.78947, 2.86486], abs=1e-5
    )


@pytest.mark.parametrize("learner", ["regression-q", "fitted-q[rounds=1,leaf=20]", "cql[prior=random,updates=300]"])
def test_it_finds_the_best_regime_of_a_trial(learner):
    assert exactly("treatment/smart", trained("treatment/smart", learner, 6000)[0]) == pytest.approx(1.012458)


def test_cloning_copies_a_rule_and_cql_improves_on_a_poor_log():
    clone = trained("treatment/sepsis", "behaviour-cloning[prior=titration,updates=300]", 5000)[0]
    assert exactly("treatment/sepsis", clone) == pytest.approx(exactly("treatment/sepsis", "titration"), abs=0.02)
    better = trained("treatment/sepsis", "cql[prior=titration,explore=0.5,updates=1000]", 50_000)[0]
    assert exactly("treatment/sepsis", better) > exactly("treatment/sepsis", "titration[mix=0.5]") + 0.5


def test_cloning_takes_controls_and_fitted_q_learns_online():
    rule = -rlapps.evaluate("textbook/lq", "riccati", episodes=50).episodes["return"].mean()
    assert -learned_return("textbook/lq", "behaviour-cloning[updates=300]", 3000) < 1.05 * rule
    assert learned_return(toy("match"), "fitted-q[rounds=2,growths=1]", 1000, form="masked") > 4.5


def test_no_patient_is_scored_by_a_policy_that_learned_from_them():
    """The outcome is noise, which deep trees would learn by heart."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"x": rng.random(1000), "action": rng.integers(2, size=1000), "reward": rng.normal(size=1000)})
    summary = rlapps.estimate(log, "fitted-q[leaf=1,growths=1]", probability=0.5).summary()
    assert summary["mean"].abs().max() < 0.2 and "better" not in set(summary.verdict)


def test_only_a_truncated_episode_bootstraps_and_every_row_is_kept():
    rows = "a,0,0,1,9,1,0\nb,1,0,0,2,0,0\nb,2,0,0,0,0,1\nc,3,0,0,4,0,0\nc,4,0,0,0,1,0"
    log = rlapps.read_log(write("log.csv", "episode,state,action,reward,next_state,terminated,truncated\n" + rows))
    assert log.lengths.tolist() == [1, 2, 2]
    policy = FittedQ(FittedQ.Settings(leaf=1)).fit(log, np.random.default_rng(0))
    assert policy.values(log.seen.take(log.states)).tolist() == [1, 1, 1, 0, 0]


def test_a_learner_in_a_scenario_takes_a_log_file():
    rlapps.evaluate("treatment/smart", "random", episodes=3000, log=True, out="run")
    learner = "regression-q[log=run/logs/treatment-smart/random.csv]"
    results = rlapps.compare("treatment/smart", learner, seeds=1, episodes=10)
    assert results.episodes.exact_return[0] == pytest.approx(1.012458)
    assert "Stage 2: give 1 if" in (results.folder / "report.html").read_text()
