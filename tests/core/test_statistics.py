import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlapps import Metric
from rlapps.record import PolicyRecord, RunRecord, ScenarioRecord
from rlapps.reports.statistics import holm, two_source_t
from rlapps.reports.summary import summarise


def simulated(rng, seeds, deviations, episodes=100):
    seed, episode, noise = deviations
    return (
        1 + rng.normal(0, seed, (seeds, 1)) + rng.normal(0, episode, episodes) + rng.normal(0, noise, (seeds, episodes))
    )


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("deviations", [(1, 1, 1), (0.2, 1, 1), (0.02, 1, 0.3), (0.02, 0.1, 1), (1, 0.01, 0.01)])
def test_the_interval_covers_a_known_difference(seeds, deviations):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(3000):
        rule = rng.normal(0, 5, (1, 100))
        estimate = two_source_t(rule + simulated(rng, seeds, deviations), rule)
        covered += estimate.low <= 1 <= estimate.high
    assert covered / 3000 >= 0.92


def test_more_episodes_do_not_shrink_the_variance_of_seeds():
    scores = np.array([[0.0], [1.0], [2.0]]) + np.random.default_rng(0).normal(0, 0.01, (3, 100_000))
    assert two_source_t(scores).high - 1 == pytest.approx(2.484, abs=0.01)


def test_two_rules_get_the_paired_t_test():
    one, other = np.random.default_rng(1).normal(size=(2, 1, 30))
    expected, found = stats.ttest_rel(one[0], other[0]), two_source_t(one, other)
    assert (found.low, found.high, found.p_value) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_lies_between_no_correction_and_bonferroni(values):
    raw = np.array(values)
    assert (raw <= holm(raw)).all() and (holm(raw) <= raw * len(raw)).all()


def summary(scores, margin=None, share=False, listed=False, failed=()):
    """`scores` has an array (seeds, episodes) for each learner and (episodes,) for each rule."""
    policies, rows = [], []
    for label, values in scores.items():
        seeds = len(values) if np.ndim(values) == 2 else 0
        failures = ["diverged"] * (label in failed)
        policies.append(PolicyRecord(label=label, kind="rule", seeds=seeds + len(failures), failures=failures))
        for (seed, episode), value in np.ndenumerate(np.atleast_2d(values)):
            rows.append(
                {"scenario": "s", "policy": label, "seed": seed if seeds else None, "episode": episode, "m": value}
            )
    scenario = ScenarioRecord(
        label="s", spec={}, worlds="", metrics=[Metric("m", "higher", share=share)], episodes=episode + 1,
        listed=listed, reference="rule", best_rule="rule", left_out=[], margin=margin, policies=policies,
    )  # fmt: skip
    record = RunRecord(commands=[], seed=0, versions={}, hardware="", scenarios=[scenario])
    return summarise(
        record, pd.DataFrame(rows).astype({"seed": "Int64"}), pd.DataFrame(columns=["scenario", "policy"])
    ).set_index("policy")


def test_verdicts():
    rng = np.random.default_rng(0)
    rule, good = rng.normal(size=50), 1 + rng.normal(0, 0.1, (4, 50))
    scores = {
        "rule": rule,
        "good": rule + good,
        "bad": rule - good,
        "two seeds": rule + good[:2],
        "diverged": rule + good,
    }
    scores |= {"close": rule + good / 100, "noisy": rule + np.array([[-3], [0], [4]])}
    assert summary(scores, margin=0.1, failed=["diverged"]).verdict.dropna().to_dict() == {
        "good": "better", "bad": "worse", "two seeds": "undecided", "diverged": "undecided", "close": "equivalent",
        "noisy": "undecided",
    }  # fmt: skip


def test_a_gain_that_is_barely_significant_does_not_survive_many_comparisons():
    noise = np.tile([-1.0, 1.0], 50)
    scores = {"rule": np.zeros(100), "lucky": noise + 0.22}
    assert summary(scores).verdict["lucky"] == "better"
    assert summary(scores | {f"other {n}": noise for n in range(5)}).verdict["lucky"] == "undecided"


def test_an_event_that_was_never_seen_still_has_an_interval():
    row = summary({"rule": np.zeros(100), "other": np.zeros(100)}, share=True).loc["other"]
    assert (row.low, row.high, row.verdict) == (0, pytest.approx(0.0362, abs=1e-4), "undecided")


def test_one_instance_decides_and_one_sampled_episode_does_not():
    scores = {"rule": np.array([1.0]), "other": np.array([2.0])}
    assert summary(scores, listed=True).verdict["other"] == "better"
    assert np.isnan(summary(scores, listed=True).low["other"])
    assert summary(scores).verdict["other"] == "undecided"
