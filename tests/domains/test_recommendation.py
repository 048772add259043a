"""Against RecSim's and RLB's figures, and the learners of slates by what they learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import played, python, trained, write
from hypothesis import given
from hypothesis import strategies as st
from rlapps_domains.recommendation import Recommender
from rlapps_domains.recommendation.bidding.rules import solve
from rlapps_domains.recommendation.ratings.tastes import predicted, read_tastes

import rlapps


def assert_near(values, expected, its_error):
    assert abs(values.mean() - expected) < 3.5 * np.hypot(values.std() / len(values) ** 0.5, its_error)


@pytest.mark.parametrize(
    ("rule", "engagement", "steps"),
    [
        ("random", 160.3, 70.9),
        ("myopic", 167.5, 59.9),
        ("quality[by_interest=false]", 264.0, 123.0),
        ("quality", 269.3, None),
    ],
)
def test_interest_evolution(rule, engagement, steps):
    rows = played("recommendation/interests", rule, 3000).rows
    assert_near(rows["engagement"], engagement, 0.5 if engagement > 200 else 0.3)
    assert steps is None or rows["session_length"].mean() == pytest.approx(steps, rel=0.01)


@pytest.mark.parametrize(
    ("sensitivity", "memory", "expected"),
    [(0.01, 0.7, (949, 1117, 786)), (0.05, 0.9, (953, 770, 1088)), (0.1, 0.9, (964, 540, 1521))],
)
def test_long_term_satisfaction(sensitivity, memory, expected):
    for rule, value in zip(("random", "myopic", "kale"), expected, strict=True):
        assert_near(
            played("recommendation/clickbait", rule, 4000, sensitivity=sensitivity, memory=memory).rows["return"],
            value,
            2,
        )


@given(st.lists(st.integers(-2, 11), min_size=3, max_size=3))
def test_a_slate_never_repeats_an_item(slate):
    env = rlapps.make("recommendation/interests")
    env.reset(seed=0)
    illegal, shown = env.step(slate)[4]["illegal_action"], env.batch.admitted[0].tolist()
    assert len(set(shown)) == 3 and set(shown) <= set(range(10)) and illegal == (shown != slate)


@pytest.mark.parametrize(
    ("learner", "steps", "least"),
    [("slateq[round=256,envs=64]", 60_000, 262), ("ppo[gae_lambda=0,horizon=8]", 100_000, 190)],
)
def test_it_learns_the_topics_quality(learner, steps, least):
    policy = trained("recommendation/interests", learner, steps)[0]
    assert played("recommendation/interests", policy, 500).rows["engagement"].mean() > least  # myopic scores 167


@pytest.mark.parametrize("name", ["recommendation/interests", "trading/portfolio"])
def test_sb3_takes_slates_and_weights_of_another_size(name):
    policy = trained(name, "sb3-ppo[n_steps=32]", 256)[0]
    rows = played(name, policy, 2, **{"candidates" if "interests" in name else "assets": 7}).rows
    assert not rows["illegal_actions"].any() and rows["return"].all()


def ratings(form):
    """Two camps of users, who like the even or the odd films."""
    rng = np.random.default_rng(0)
    pairs = [(user, item) for user in range(60) for item in rng.permutation(30)[:20]]
    return "\n".join(
        form.format(100 + user, 500 + item, 5 - 4 * ((user + item) % 2), 9e8 + n)
        for n, (user, item) in enumerate(pairs)
    )


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("userId,movieId,rating,timestamp\n", "{},{},{}.0,{:.0f}"),
        ("", "{}\t{}\t{}\t{:.0f}"),
        ("", "{}::{}::{}::{:.0f}"),
        ("Rating;Item;User\n", "{2};{1};{0}"),
    ],
)
def test_tastes_are_fitted_from_every_form(header, form):
    tastes = read_tastes(Path(write("ratings.dat", header + ratings(form))).absolute())
    guesses = np.array([[predicted(user, item) for item in tastes.items] for user in tastes.users])
    liked = np.add.outer(np.array(tastes.user_ids, int), np.array(tastes.item_ids, int)) % 2 == 0
    assert ((guesses > 0) == liked).mean() > 0.95 and "assumed, not fitted" in tastes.note


def test_a_saved_policy_gives_a_slate_in_the_users_ids_with_no_file_and_no_simulator():
    file = Path(write("ratings.dat", ratings("{}::{}::{}::{:.0f}")))
    rlapps.train("recommendation/ratings", settings={"file": str(file)}, steps=30_000, episodes=5, out="mine")
    rated = {line.split("::")[1] for line in file.read_text().split() if line.startswith("100::")}
    file.unlink()
    slate = python(
        "from rlapps_domains.recommendation import Recommender; print(*Recommender('mine').slate(100))"
    ).split()
    assert len(set(slate) - rated) == 3 and all(int(item) % 2 == 0 for item in slate)
    assert sorted(Recommender("mine").slate(101, items=range(500, 506))) == ["501", "503", "505"]
    with pytest.raises(rlapps.InputError, match="no user 7"):
        Recommender("mine").slate(7)


def test_an_even_split_has_the_regret_of_the_mean_gap_and_a_bandit_less():
    env = rlapps.make("recommendation/ab-test", visitors=400)
    env.reset(seed=0)
    info = [env.step(visitor % 4)[4] for visitor in range(400)][-1]
    assert info["regret"] == pytest.approx(400 * (env.batch.rates.max() - env.batch.rates.mean()))
    bandit = trained("recommendation/ab-test", "ucb", 1)[0]
    regrets = [
        played("recommendation/ab-test", policy, 128).rows["regret"].mean()
        for policy in (bandit, "ab-split[share=0.3]")
    ]
    assert regrets[0] < 0.7 * regrets[1]


def test_rlbs_table_by_hand():
    values = solve(np.array([0, 0.5, 0.5]), 0.1, 3, 3, False)
    assert values[2:] == pytest.approx(np.array([[0, 0.075, 0.125, 0.175], [0, 0.0875, 0.15, 0.2]]))


@pytest.mark.parametrize(
    ("rule", "clicks"),
    [
        ("constant[bid=300]", 0.160),
        ("linear[bid=55]", 0.341),
        ("constant[bid=14]", 0.795),
        ("linear[bid=15]", 0.869),
        ("rlb", 0.887),
        ("hindsight", 0.893),
    ],
)
def test_the_steady_market(rule, clicks):
    rows = played("recommendation/bidding-steady", rule, 500).rows
    assert_near(rows["expected_clicks"], clicks, 0.001)
    assert rows["spent"].max() <= 1 + 1e-9


@pytest.mark.parametrize("auction", ["first-price", "second-price"])
def test_no_rule_beats_hindsight_and_feedback_helps_when_the_market_shifts(auction):
    rules = ("linear", "pacing", "rlb", "hindsight")
    linear, pacing, rlb, bound = (
        played("recommendation/bidding", rule, 100, auction=auction, auctions=300).rows["return"] for rule in rules
    )
    assert (np.maximum.reduce([linear, pacing, rlb]) <= bound + 1e-9).all() and min(
        pacing.mean(), rlb.mean()
    ) > linear.mean()


def test_an_auction_log_in_its_own_units():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"Click": rng.random(1000) < 0.2, "Pay price": rng.uniform(0.01, 0.5, 1000), "pCTR": 0.2})
    log.to_csv("log.csv", index=False)
    settings = {"file": "log.csv", "auctions": 100, "budget": 1000}
    results = rlapps.evaluate("recommendation/bidding", "constant[bid=0.25]", settings=settings)
    won = log[800:][log["Pay price"][800:] <= 0.25]
    assert results.episodes.instance.tolist() == ["auctions 801 to 900", "auctions 901 to 1000"]
    assert results.episodes.clicks.sum() == pytest.approx(won.Click.sum(), abs=1)
    assert 1000 * results.episodes.spent.sum() == pytest.approx(won["Pay price"].sum(), abs=0.6)
    assert "hides the prices" in (results.folder / "report.html").read_text()
