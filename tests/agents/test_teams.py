"""Several agents: PettingZoo's own tests, and games whose answers are known."""

import numpy as np
import pytest
from harness import played, trained
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from rlapps_agents.teams.minimax import solve_games
from scipy.optimize import linprog

import rlapps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice on style


@pytest.mark.parametrize("name", ["driving/platoon", "textbook/soccer", "textbook/climbing", "textbook/office-team"])
def test_pettingzoos_parallel_tests(name):
    parallel_api_test(rlapps.make_team(name), 200)
    parallel_seed_test(lambda: rlapps.make_team(name), 50)


def test_pettingzoos_turn_based_tests():
    api_test(rlapps.make_team("elevator/down-peak", load=0.05), 2000)
    seed_test(lambda: rlapps.make_team("elevator/down-peak", load=0.05), 50)


def test_every_car_takes_turns_and_each_gets_the_whole_reward():
    env, earned = rlapps.make_team("elevator/down-peak", load=0.05), {}
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        earned.setdefault(agent, []).append(reward)
        env.step(None if terminated or truncated else 0)
    assert [sum(own) for own in earned.values()] == pytest.approx([env.batch.status["total"][0]] * 4)


def test_a_car_of_the_platoon_ends_on_its_own_and_earns_as_a_single_car_would():
    env = rlapps.make_team("driving/platoon", vehicles=0, lanes=1, cars=3)
    env.reset(seed=0)
    steps = [
        env.step({agent: 3 if agent == "agent_0" else 4 if agent == "agent_1" else 3 for agent in env.agents})
        for _ in range(8)
    ]
    assert env.agents == ["agent_2"] and steps[-1][1]["agent_2"] == pytest.approx(1.4 / 1.5, abs=1e-3)


@given(arrays(float, (1, 4, 4), elements=st.integers(-5, 5)))
def test_matrix_games_are_solved_as_a_linear_program_does(games):
    values, chances, game = np.zeros(1), np.zeros((2, 1, 4)), games[0]
    solve_games(games, np.arange(1), values, chances)
    expected = linprog(
        [0, 0, 0, 0, -1], np.c_[-game.T, np.ones(4)], np.zeros(4), [[1, 1, 1, 1, 0]], [1], [(0, 1)] * 4 + [(None, None)]
    )
    assert [values[0], (chances[0, 0] @ game).min(), (game @ chances[1, 0]).max()] == pytest.approx(
        [-expected.fun] * 3, abs=1e-6
    )


def exploitability(name, policy):
    return played(f"textbook/{name}", policy, 1).rows["exploitability"][0]


def test_minimax_q_cannot_be_exploited_where_a_fixed_choice_can():
    assert exploitability("rock-paper-scissors", "always") == 1
    assert exploitability("rock-paper-scissors", trained("textbook/rock-paper-scissors", "minimax-q", 5000)[0]) < 0.02
    assert (
        exploitability("soccer", trained("textbook/soccer", "minimax-q", 1_500_000)[0])
        < exploitability("soccer", "random") / 4
    )


@pytest.mark.parametrize(
    ("learner", "words"),
    [
        ("independent", "defect 100% against defect 100%: a Nash equilibrium, and not Pareto-optimal."),
        ("independent[learner=ppo]", "defect 100% against defect 100%: a Nash equilibrium, and not Pareto-optimal."),
        ("shared[learner=dqn]", "defect 100% against defect 100%: a Nash equilibrium, and not Pareto-optimal."),
        ("central-critic", "cooperate 100% against cooperate 100%: no Nash equilibrium, and Pareto-optimal."),
        (
            "central-critic[learner=a3c]",
            "cooperate 100% against cooperate 100%: no Nash equilibrium, and Pareto-optimal.",
        ),
    ],
)
def test_the_prisoners_dilemma(learner, words):
    learner += "[keep=last]" * ("[" not in learner)
    policy = trained("textbook/prisoners-dilemma", learner.replace("learner=", "keep=last,learner="), 4000)[0]
    assert played("textbook/prisoners-dilemma", policy, 1).words == [words]


def test_the_report_names_nash_and_pareto_outcomes():
    page = (rlapps.evaluate("textbook/prisoners-dilemma", episodes=5).folder / "report.html").read_text()
    assert (
        "Pure Nash equilibria: defect, defect. Pareto-optimal outcomes: cooperate, cooperate; cooperate, defect" in page
    )


def test_independent_learners_repeat_and_a_failure_stops_them_all():
    first, second = (
        trained("driving/platoon", "independent[learner=dqn]", 600, duration=3)[0].arrays() for _ in range(2)
    )
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert not np.array_equal(first["0/head.net.0.weight"], first["1/head.net.0.weight"])
    with pytest.raises(rlapps.JobError, match="diverged"):
        trained("driving/platoon", "independent[learner=ppo[learning_rate=1e30]]", 20_000, duration=3)
