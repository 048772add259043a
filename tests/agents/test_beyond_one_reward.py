"""Objectives, structure, people, models, explanations and unusual networks: each on a problem with a known answer."""

import html
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from harness import cli, exactly, example, learned_return, played, save, toy, trained
from hypothesis import given
from hypothesis import strategies as st
from rlapps_agents.networks.quantum import run_circuit

import rlapps
from rlapps.reports.fronts import hypervolume
from rlapps.scenario import load_scenario

SEA_FRONT = list(zip((1, 2, 3, 5, 8, 16, 24, 50, 74, 124), (-1, -3, -5, -7, -8, -9, -13, -14, -17, -19), strict=True))


def test_pareto_q_finds_the_whole_front_and_weights_only_its_ends():
    results = rlapps.compare(
        "textbook/deep-sea-treasure",
        ["dive", "q-learning[steps=60000]", "pareto-q"],
        weights=[[1, 1], [1, 6], [1, 10]],
        seeds=1,
        workers=1,
    )
    found = {
        label: set(zip(rows.objective_treasure, rows.objective_time, strict=True))
        for label, rows in results.episodes.groupby("policy")
    }
    assert found.pop("pareto-q") == set(SEA_FRONT) and set.union(*found.values()) == {(1, -1), (124, -19)}
    assert "On the Pareto front of treasure and time" in (results.folder / "report.html").read_text()
    assert hypervolume(np.array(SEA_FRONT), np.array([0, -25])) == 1155  # the figure that the literature gives


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=8))
def test_hypervolume_counts_the_dominated_cells(points):
    cells = {(x, y) for right, top in points for x in range(right) for y in range(top)}
    assert hypervolume(np.array(points), np.zeros(2)) == len(cells)


@pytest.mark.parametrize("name", ["treatment/chemo", "trading/portfolio", "driving/highway-fast", "elevator/down-peak"])
def test_vector_rewards_are_the_objectives_that_a_run_stores(name):
    settings = {"load": 0.05} if "elevator" in name else {}
    env, total, ended = rlapps.make(name, split="test", vector_reward=True, **settings), 0, False
    env.reset(seed=0)
    action = env.spaces.blank_actions(1)[0] + (0.1 if "trading" in name else 1)
    while not ended:
        _, reward, terminated, truncated, _ = env.step(action)
        total, ended = total + reward.astype(float), terminated or truncated
    rows = played(name, lambda seen: action, 1, **settings).rows
    assert env.reward_space.contains(reward) and env.reward_dim == 2
    assert total == pytest.approx([rows[f"objective_{objective}"][0] for objective in env.batch.objectives], rel=1e-4)


def test_pareto_ucb_keeps_to_the_front():
    policy = trained("textbook/two-reward-bandit", "pareto-ucb", 1)[0]
    regrets = [played("textbook/two-reward-bandit", one, 20).rows["pareto_regret"].mean() for one in (policy, "random")]
    assert regrets[0] < 0.4 * regrets[1] and policy.pulls.mean(0)[:4].min() > 100


def test_qrm_delivers_where_q_learning_with_three_times_the_steps_cannot():
    assert (
        learned_return("textbook/office", "qrm", 6000, 1)
        == 1
        > learned_return("textbook/office", "q-learning", 18_000, 1)
    )


def test_a_machine_is_data_and_a_team_can_share_one():
    machine = [
        {"state": "waiting", "on": ["a", "not plant"], "to": "a done"},
        {"state": "a done", "on": ["b"], "to": "end", "reward": 2},
    ]
    assert played("textbook/office", "shortest-plan", 1, machine=machine).rows["time"][0] == 7
    policy = trained("textbook/office-team", "qrm", 30_000, machine=machine)[0]
    assert played("textbook/office-team", policy, 1, machine=machine).rows["return"][0] == 2
    with pytest.raises(rlapps.InputError, match="Did you mean 'coffee'"):
        rlapps.make("textbook/office", machine=[{"state": "s", "on": ["cofee"], "to": "t"}])


def test_options_lead_to_the_doorways_and_speed_up_four_rooms():
    def mean(learner):
        return np.mean([learned_return("textbook/four-rooms", learner, 5000, 30, run) for run in range(5)])

    assert mean("options[keep=last]") > 0.4 + mean("q-learning[keep=last]")
    ends = trained("textbook/four-rooms", "options", 100)[0].routes[:, [27, 56, 74, 104]] == -1
    assert (ends.sum(0) == 1).all()


@pytest.mark.parametrize("learner", ["feudal", "projective-simulation"])
def test_it_solves_four_rooms(learner):
    assert exactly("textbook/four-rooms", trained("textbook/four-rooms", learner, 100_000)[0]) > 0.95


def test_a_shield_holds_in_training_and_after_loading():
    """It keeps the walker from stepping into the cliff, which costs 100."""
    label = "shielded[learner=q-learning,rules=not 2 if row == 2 and column < 11 and column > 0,not 1 if row == 3]"
    policy, training = trained("textbook/cliff", label, 20_000, horizon=50)
    assert min(training.policy.shield.narrow(training.model.observe(training.spaces, np.array([26])))[0]) == 0
    save("saved", label, load_scenario("textbook/cliff"), policy)
    assert played("textbook/cliff", "./saved", 1).rows["return"][0] == -13
    with pytest.raises(rlapps.InputError, match="is written like"):
        trained("textbook/cliff", "shielded[rules=__import__('os')]", 1)


def test_the_shield_cuts_crashes_in_training():
    counts = [
        trained("driving/shielded", label, 8000)[1].policy.counts[0] for label in ("shielded", "shielded[rules=]")
    ]
    assert 10 * counts[0] < counts[1]


def test_irl_recovers_enough_of_a_mazes_reward():
    policy = trained("textbook/maze", "maxent-irl", 3000)[0]
    assert exactly("textbook/maze", policy) == exactly("textbook/maze", "shortest-path")


def test_a_warm_start_begins_as_good_as_its_rule():
    rule = played("textbook/lq", "riccati", 50).rows["return"].mean()
    label = "warm-start[learner=ppo[learning_rate=0.0001],demonstrations=2000,updates=300]"
    assert learned_return("textbook/lq", label, 500) > 1.1 * rule > learned_return("textbook/lq", "ppo", 500)


def test_a_warm_start_goes_on_to_learn():
    label = "warm-start[prior=random,demonstrations=200,updates=20]"
    assert learned_return(toy("match"), label, 20_000, form="masked") > 4.5


def test_gail_and_rlhf_learn_with_no_sight_of_the_reward():
    save(
        "expert",
        "ppo",
        load_scenario(toy("match"), {"form": "masked"}),
        trained(toy("match"), "ppo", 15_000, form="masked")[0],
    )
    assert learned_return(toy("match"), "gail[prior=./expert,demonstrations=1000]", 20_000, form="masked") > 4.5
    assert learned_return(toy("match"), "rlhf[pairs=200,rounds=2,updates=100]", 20_000, form="masked") > 4.5


def test_a_persons_preferences_come_from_the_page_and_its_csv():

    settings = {"form": "masked"}
    rlapps.pairs(toy("match"), "random", count=2, frames=2, settings=settings)
    assert Path("pairs/pairs.html").read_text().count("data:image/gif") == 2
    with pytest.raises(rlapps.InputError, match="no answer"):
        trained(toy("match"), "rlhf[preferences=pairs/preferences.csv]", 1, **settings)
    with pytest.raises(rlapps.InputError, match="may hold answers"):
        rlapps.pairs(toy("match"), settings=settings)
    answers = pd.read_csv("pairs/preferences.csv").assign(preferred="Left")
    answers.to_csv("answers.csv", sep=";", index=False)
    training = trained(toy("match"), "rlhf[preferences=answers.csv,updates=5]", 100, **settings)[1]
    log, first_wins = training.preferences()
    assert first_wins.tolist() == [1, 1] and " ".join(map(str, log.actions[5:10])) in answers.right[0]
    answers.assign(left="actions 0").to_csv("answers.csv", index=False)
    with pytest.raises(rlapps.InputError, match="does not replay"):
        trained(toy("match"), "rlhf[preferences=answers.csv]", 1, **settings)


@pytest.mark.parametrize(
    "learner",
    [
        "imagination[rounds=1,updates=300,imagined=60000,length=20]",
        "mpc[rounds=1,updates=300,planner=cem[horizon=3,depth=3,spread=0.15,rounds=2,plans=24]]",
    ],
)
def test_a_model_of_a_thousand_steps_is_enough_for_the_cart(learner):
    policy, training = trained("textbook/lq", learner, 1000, horizon=20)
    ours, best = (played("textbook/lq", one, 30, horizon=20).rows["cost"].mean() for one in (policy, "riccati"))
    assert training.done < 1100 and ours < 1.4 * best


def test_physics_predicts_most_of_a_step_of_chemotherapy():
    scenario = load_scenario("treatment/chemo")
    log = rlapps.Training(scenario, 1).play(None, 600)
    before, after = (log.seen.context[states] for states in (log.states, log.following))
    guess, _ = scenario.domain.physics(scenario.settings, before, log.actions)
    assert np.abs(guess - after).mean() < 0.2 * np.abs(before - after).mean()


def test_a_formula_recovers_a_rule_and_beats_the_best_one_on_taillard():
    formula = trained("jobshop/taillard", "formula[prior=spt,rounds=1]", 2000)[0]
    assert formula.learned["weights"]["duration"] < 0
    formula = trained("jobshop/taillard", "formula[prior=pretrained,rounds=1]", 5000)[0]
    assert len(formula.learned["weights"]) <= 8 and played("jobshop/taillard", formula, 80).rows["gap"].mean() < 0.14


def test_explain_prints_a_readable_regime_beside_the_original():
    printed = cli(
        "explain",
        "treatment/sepsis",
        "-p",
        "titration",
        "--seeds",
        1,
        "--steps",
        20_000,
        "--episodes",
        50,
        "--size",
        20,
        "--out",
        "run",
    ).stdout
    values = pd.read_csv("run/episodes.csv").groupby("policy").exact_return.mean()
    assert values["tree[leaves=20,prior=titration]"] == pytest.approx(values["titration"], abs=0.03)
    assert (
        re.search(r"if \w+ <= \d:\n +", printed) and "antibiotic+ventilation" in printed and "Importances:" in printed
    )
    assert "if blood_pressure <= 0:" in html.unescape(Path("run/report.html").read_text())


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("textbook/lq", "riccati"),
        ("trading/portfolio", "equal-weight"),
        ("recommendation/interests", "myopic"),
        ("driving/platoon", "slower"),
    ],
)
def test_a_tree_takes_every_kind_of_action(name, rule):
    tree = trained(name, f"tree[prior={rule},rounds=1,leaves=40]", 2000)[0]
    ours, theirs = (played(name, one, 30).rows["return"].mean() for one in (tree, rule))
    assert ours == pytest.approx(theirs, rel=0.25) and tree.describe()


def test_a_binarised_policy_is_sixteen_times_smaller_and_as_good():
    scenario, sizes = load_scenario(toy("match"), {"form": "masked"}), {}
    for network in ("mlp", "binary"):
        label = f"ppo[hidden=256,256,learning_rate=0.002,network={network}]"
        save(
            network, label, scenario, trained(toy("match"), label, 6000 if network == "binary" else 1, form="masked")[0]
        )
        sizes[network] = sum(path.stat().st_size for path in Path(network).iterdir())
    assert sizes["mlp"] > 16 * sizes["binary"]
    assert played(toy("match"), "./binary", form="masked").rows["return"].mean() > 0.95 * 5


def test_the_circuit_against_states_worked_out_by_hand():
    def state(*layers):
        return run_circuit(torch.tensor([layers], dtype=torch.float32))[0].numpy()

    half, root = np.pi / 2, 0.5**0.5
    assert state([[half, 0]]) == pytest.approx([root, root], abs=1e-6)
    assert state([[half, half]]) == pytest.approx([(1 - 1j) / 2, (1 + 1j) / 2], abs=1e-6)
    assert state([[half, 0], [half, 0]]) == pytest.approx([0.5, 0.5, 0.5, -0.5], abs=1e-6)
    # Turning the second qubit back leaves a Bell state.
    assert state([[half, 0], [half, 0]], [[0, 0], [-half, 0]]) == pytest.approx([root, 0, 0, root], abs=1e-6)


def test_the_circuit_learns():
    assert (
        learned_return(
            toy("match"), "ppo[network=quantum,qubits=3,circuit_layers=2,learning_rate=0.03]", 10_000, form="masked"
        )
        > 4.5
    )


@pytest.mark.parametrize(("study", "package"), [("pong", "ale_py"), ("hopper", "mujoco")])
def test_other_peoples_environments(study, package):
    if not find_spec(package):
        pytest.skip(f"{package} is not installed.")
    settings = {"max_num_frames_per_episode": 200} if study == "pong" else {}
    results = rlapps.compare(example(f"{study}.toml"), steps=100, seeds=1, episodes=1, settings=settings)
    assert not results.failures and len(results.episodes) == 2
