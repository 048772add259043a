"""Estimates from logs, against outside figures and against simulators whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import cli, exactly, save, trained, write
from hypothesis import given
from hypothesis import strategies as st

import rlapps
from rlapps.logs.estimation import EstimateOptions, Judge
from rlapps.logs.estimators import Weights
from rlapps.logs.recording import tidy
from rlapps.logs.targets import read_candidate
from rlapps.policies.choice import choose
from rlapps.scenario import load_scenario

ORDER = [
    "direct", "importance-sampling", "per-decision", "doubly-robust", "weighted", "weighted-per-decision",
    "weighted-doubly-robust",
]  # fmt: skip


def simulated(name, policy, steps, run=0, **settings):
    scenario = load_scenario(name, settings) if isinstance(name, str) else name
    return rlapps.Training(scenario, 1, run=run).play(choose(policy, scenario, Path.cwd()).policy(scenario), steps)


def by_estimator(results, policy=None):
    summary = results.summary()
    return summary[summary.policy == (policy or summary.policy.iat[-1])].set_index("estimator")


@pytest.mark.parametrize("discount", [1, 0.99])
def test_the_sepsis_fixture_equals_scope_rl(data, discount):
    expected = pd.read_csv(data / "treatment/ope_sepsis_expected.csv").query("gamma == @discount").own_formula
    found = by_estimator(rlapps.estimate(data / "treatment/ope_sepsis_log.csv", discount=discount))
    assert found["mean"][ORDER].tolist() == pytest.approx(expected[:7].tolist(), abs=1e-8)
    assert found.effective_sample_size.iat[0] == pytest.approx(expected.iat[7])
    assert found.verdict[found.recommended].to_dict() == {"weighted-doubly-robust": "better"}


def test_missing_propensities_are_fitted_and_labelled(data):
    log = pd.read_csv(data / "treatment/ope_sepsis_log.csv").drop(columns="p_behaviour")
    results = rlapps.estimate(log)
    assert set(by_estimator(results).propensities) == {"fitted"}
    assert "so they were fitted" in (results.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("log", "target", "ips", "snips", "error", "size"),
    [
        ("men_random", None, 0.0046, 0.0046, 0.00068, 10000),
        ("men_random", "men", 0.00454286, 0.00461371, 0.00118, 2478.9),
        ("all_random", "all", 0.00456432, 0.00478757, 0.00210, 1644.1),
        ("men_bts", None, 0.00300863, 0.00318942, 0.00077, 655.7),
        ("all_bts", None, 0.00235964, 0.00233371, 0.00087, 340.4),
        ("women_bts", None, 0.00743758, 0.00237305, 0.00412, 2.1),
    ],
)
def test_the_open_bandit_table(data, log, target, ips, snips, error, size):
    policy = data / f"feedback/target_bts_{target}.csv" if target else "random"
    results = rlapps.estimate(data / f"feedback/obd_{log}.csv", policy)
    found = by_estimator(results)
    assert found["mean"][["importance-sampling", "weighted"]].tolist() == pytest.approx([ips, snips], abs=1e-8)
    assert found.effective_sample_size.iat[0] == pytest.approx(size, abs=0.05)
    assert (found.verdict == "undecided").all() == (size < 100) == ("this log cannot tell" in repr(results))
    if size > 100:
        assert (found.high - found["mean"])["importance-sampling"] == pytest.approx(1.96 * error, rel=0.02)
        assert found["mean"]["doubly-robust"] == pytest.approx(ips, abs=error)


def test_the_recommended_interval_covers_the_truth():
    """benchmarks/log_coverage.py does this on more logs, and on harder ones."""
    scenario, target = load_scenario("treatment/sepsis"), "clinicians[exploration=0.1]"
    truth, many = exactly("treatment/sepsis", target), simulated(scenario, "clinicians[exploration=0.2]", 400_000)
    covered = []
    for part in range(60):
        log = many.take(np.arange(len(many.lengths)) % 60 == part)
        judge = Judge(log, EstimateOptions())
        judge.models.fitted_q = lambda *_: (0, 0, 0)  # its bootstrap takes most of the time
        (row,) = (row for row in judge.rows(read_candidate(target, log, scenario)) if row["recommended"])
        covered.append(row["low"] <= truth <= row["high"])
    assert np.mean(covered) >= 0.9


def test_clinicians_logs_cannot_tell_the_optimal_icu_policy_but_can_tell_a_mixture():
    cli("evaluate", "treatment/icu-sepsis", "-p", "clinicians", "--episodes", 5000, "--log", "--out", "run")
    mixture = "value-iteration[mix=0.9,mix_with=clinicians]"
    log = "run/logs/treatment-icu-sepsis/clinicians.csv"
    printed = cli(
        "estimate", log, "--scenario", "treatment/icu-sepsis", "-p", "value-iteration", "-p", mixture, "--out", "e"
    )
    found = pd.read_csv("e/summary.csv").query("recommended").set_index("policy")
    assert found.verdict["value-iteration"] == "undecided" and "this log cannot tell" in printed.stdout
    assert found.verdict[mixture] != "undecided" and found.low[mixture] < 0.7895 < found.high[mixture]
    assert printed.stdout.count("not medical advice") == 1


def test_every_estimator_finds_the_truth_in_continuous_states_with_fitted_propensities():
    """Sicker patients are treated more and do worse, so a plain comparison would call the treatment harmful."""
    rng, count = np.random.default_rng(0), 8000
    severity = rng.normal(size=(count, 2))
    treated = rng.random((count, 2)) < 1 / (1 + np.exp(-severity))
    outcome = treated - 2 * severity + rng.normal(size=(count, 2))
    columns = {"Patient": np.arange(count).repeat(2), "severity": severity.ravel(), "outcome": outcome.ravel()}
    log = pd.DataFrame(columns | {"Treatment": np.where(treated.ravel(), "drug", "placebo")})
    found = by_estimator(rlapps.estimate(log, lambda seen: "drug"))
    assert outcome[treated].mean() < outcome[~treated].mean()
    assert found["mean"].to_numpy() == pytest.approx(2, abs=0.4)
    assert found.low["weighted-doubly-robust"] < 2 < found.high["weighted-doubly-robust"]


def test_choices_that_the_log_never_shows_make_it_undecided():
    rng = np.random.default_rng(0)
    state = rng.integers(10, size=5000)
    log = pd.DataFrame({"state": state, "action": rng.integers(2, size=5000) * (state > 0), "reward": rng.random(5000)})
    for table in (log, log.assign(probability=np.where(state > 0, 0.5, 1))):
        row = by_estimator(rlapps.estimate(table, "always[action=1]")).iloc[0]
        assert row.verdict == "undecided" and row.effective_sample_size > 1000 and 0.07 < row.unsupported_mass < 0.12


def test_censoring_is_not_death():
    rows = [(patient, 0, 0, 0, patient % 2) for patient in range(400)]
    rows += [(patient, 1, 0, patient % 4 > 0, 0) for patient in range(0, 400, 2)]
    log = pd.DataFrame(rows, columns=["patient", "visit", "action", "outcome", "censored"]).astype(int)
    summary = rlapps.estimate(log, "always[action=0]", probability=1).summary()
    assert summary["mean"].to_numpy() == pytest.approx(0.5, abs=0.03)


@given(st.lists(st.lists(st.floats(-5, 5), min_size=1, max_size=6), min_size=2, max_size=8), st.floats(0.5, 1))
def test_with_equal_policies_every_estimator_gives_the_mean_return(episodes, discount):
    rows = [(number, 0, reward + step / 1e3) for number, own in enumerate(episodes) for step, reward in enumerate(own)]
    log = rlapps.read_log(pd.DataFrame(rows, columns=["episode", "action", "reward"]))
    weights, baseline = Weights(log, np.ones(len(log)), discount), np.arange(len(log))
    figures = weights.sampling() | weights.doubly_robust(baseline, baseline)
    expected = np.mean([sum((r + t / 1e3) * discount**t for t, r in enumerate(own)) for own in episodes])
    assert [figure.value for figure in figures.values()] == pytest.approx([expected] * 6, abs=1e-9)


@pytest.mark.parametrize("name", ["treatment/sepsis", "treatment/anaemia", "textbook/contextual-bandit"])
def test_a_saved_log_reads_back_and_its_probabilities_are_the_policys(name):
    log = simulated(name, "random[mix=0.5,mix_with=random]" if "bandit" in name else "none[mix=0.2]", 300)
    pd.DataFrame(tidy(log)).sample(frac=1, random_state=0).to_parquet("log.parquet")
    again, choices = rlapps.read_log("log.parquet", log.spaces), log.spaces.choices
    assert sorted(again.lengths) == sorted(log.lengths) and again.terminated.sum() == log.terminated.sum()
    assert np.sort(again.features[again.following], 0).tolist() == np.sort(log.features[log.following], 0).tolist()
    expected = 1 / choices if "bandit" in name else 0.2 / choices + 0.8 * (again.actions == 0)
    assert again.behaviour == pytest.approx(expected)


def test_a_saved_policy_is_scored_and_earlier_results_are_kept():
    table = pd.DataFrame(tidy(simulated("treatment/smart", "random", 6000)))
    save("best", "q-learning", load_scenario("treatment/smart"), trained("treatment/smart", "q-learning", 20_000)[0])
    row = by_estimator(rlapps.estimate(table, "./best", scenario="treatment/smart", out="out")).loc["fitted-q"]
    assert row.low < 1.012458 < row.high
    rlapps.estimate(table, "random", out="out")
    assert "./best" in Path("out/earlier/1/summary.csv").read_text()


HEADER = "episode,t,x,action,reward,probability\n"


@pytest.mark.parametrize(
    ("text", "policy", "message"),
    [
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,1,0", "random", "line 3: probability must be above 0"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,1,", "random", "line 3: probability is empty"),
        (HEADER + "0,0,1,0,1,0.5\n0,0,1,1,1,0.5", "random", "line 3: an earlier row has the same episode and t"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,,0.5", "random", "line 3: this episode has no reward"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,,1,0.5", "random", "line 3: action is empty"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,1,0.5", None, "Name a policy with -p"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,1,0.5", "ppo", "does not learn from a log"),
        (HEADER + "0,0,1,0,1,0.5\n1,0,1,1,1,0.5", "always[action=7]", "Unknown action '7'"),
        ("mrn,t,action,reward\n0,0,1,1", "random", "Name it with --episode"),
        ("episode,action,gain\n0,0,1", "random", "Name it with --reward"),
        ("arm,dose,reward\n0,0,1", "random", "both 'arm' and 'dose' may be the action"),
    ],
)
def test_bad_logs_get_one_message_and_nothing_is_written(text, policy, message):
    with pytest.raises(rlapps.InputError, match=message):
        rlapps.estimate(write("log.csv", text), policy)
    assert not Path("runs").exists()
