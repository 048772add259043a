"""Every learner, by what it learns."""

import json
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from harness import learned_return, played, python, save, stop_halfway, toy, trained
from lessons import DISCRETE, TASKS, briefly, lesson

import rlapps
from rlapps.plugins import installed
from rlapps.policies import training as training_module
from rlapps.policies.choice import choose, load_learner
from rlapps.scenario import load_scenario

LINEAR = [(name, "masked") for name in ("q-learning", "monte-carlo", "dyna-q", "td")]


@pytest.mark.parametrize(("name", "form"), TASKS)
def test_it_learns_and_acts_the_same_after_loading(name, form):
    """The masked env raises on an illegal action, so masks must hold in training, validation and after loading."""
    label, steps = lesson(name, form)
    policy, _ = trained(toy("match"), label, steps, form=form)
    assert played(toy("match"), "random", 100, form=form).rows["return"].mean() < 3.5
    expected = played(toy("match"), policy, form=form).rows["return"]
    assert expected.mean() > 4.2
    save("saved", label, load_scenario(toy("match"), {"form": form}), policy)
    assert played(toy("match"), "./saved", form=form).rows["return"].tolist() == expected.tolist()


@pytest.mark.parametrize("name", [*DISCRETE, "ppo[network=attention]"])
def test_a_scorer_trained_on_six_candidates_picks_well_among_twelve(name):
    label, steps = lesson(name, "masked") if name in DISCRETE else (name, 30_000)
    rows = played(toy("pick"), trained(toy("pick"), label, steps)[0], 100, rows=12).rows
    assert rows["return"].mean() > 3.5 and not rows["illegal_actions"].any()  # random scores 0.7


@pytest.mark.parametrize(
    ("name", "form"), [("ppo", "image"), ("sb3-ppo", "image"), ("ppo", "tuple"), ("ppo", "finite"), ("ppo", "parts")]
)
def test_other_gymnasium_spaces(name, form):
    assert learned_return(toy("match"), lesson(name, form)[0].replace("0.01", "0.002"), 6000, form=form) == 5


@pytest.mark.parametrize("name", ["ppo", "sb3-maskable-ppo"])
def test_two_thousand_actions_of_which_few_are_legal(name):
    assert learned_return(toy("match"), lesson(name, "masked")[0], 3000, form="masked", actions=2000) > 4.5


@pytest.mark.parametrize("run", range(3))
def test_ppo_discounts_by_elapsed_time(run):
    assert learned_return(toy("durations"), "ppo", 20_000, episodes=1, run=run) == 100


def test_a_task_that_is_cut_short_bootstraps():
    """With a reward of 1 and a discount of 0.9, the value is 10; if the cut after five steps were an end, about 2.6."""
    scenario = load_scenario(toy("constant"))
    scenario = scenario.build("cut", scenario.spec.model_copy(update={"discount_rate": -np.log(0.9)}))
    training = rlapps.Training(scenario, 80_000)
    choose("ppo", scenario, Path.cwd()).learner().train(training)
    assert training._parts["critic"].values(np.zeros((1, 1), np.float32), np.zeros((1, 0), np.float32))[
        0
    ] == pytest.approx(10, abs=0.1)


def test_sb3_is_told_of_a_cut_and_of_the_last_observation():
    from rlapps_agents.networks.encoder import Encoder
    from rlapps_agents.sb3.vec_env import BatchVecEnv

    for name, cut in [("constant", True), ("match", False)]:
        training = rlapps.Training(load_scenario(toy(name)), 100)
        env = BatchVecEnv(training, 1, Encoder(training.spaces))
        *_, done, infos = [env.step(np.zeros(1, int)) for _ in range(5)][-1]
        assert done.all() and infos[0]["TimeLimit.truncated"] is cut and "terminal_observation" in infos[0]


def test_in_an_endless_task_sb3_gains_nothing_by_making_steps_last(tmp_path):
    from rlapps_agents.networks.encoder import Encoder
    from rlapps_agents.sb3.vec_env import BatchVecEnv

    endless = tmp_path / "endless.py"
    endless.write_text(Path(toy("durations")).read_text().replace("horizon = 100", "horizon, continuing = 100, True"))
    for model, expected in [(toy("durations"), [1, 3]), (str(endless), [1 - 4 / 11, 3 - 10 * 4 / 11])]:
        training = rlapps.Training(load_scenario(model), 100)
        env = BatchVecEnv(training, 2, Encoder(training.spaces))
        assert env.step(np.array([0, 1]))[1] == pytest.approx(expected)  # a short job beside a long one


def test_the_fast_tanh_and_its_gradient_are_torchs():
    from rlapps_agents.networks.layers import FastTanh

    values = torch.cat([torch.linspace(-12, 12, 9997), torch.tensor([torch.inf, -torch.inf, torch.nan])])
    values = values.reshape(100, 100).T.requires_grad_()
    ours, theirs = ((out, *torch.autograd.grad(out.sum(), values)) for out in (FastTanh.apply(values), values.tanh()))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=2e-6, equal_nan=True)


@pytest.mark.parametrize(("name", "form"), [task for task in TASKS if "[" not in task[0]] + LINEAR)
def test_a_nan_reward_stops_every_learner_where_it_comes(name, form):
    with pytest.raises(rlapps.JobError, match=r"The reward is nan at step \d of train episode \d+"):
        trained(toy("match"), name, 10**6, form=form, nan_at=60)


@pytest.mark.parametrize(
    "label", ["ppo[learning_rate=1e30]", "sb3-dqn[learning_rate=1e30]", "sb3-ppo[learning_rate=1e30]"]
)
def test_a_diverging_loss_stops_the_training(label):
    with pytest.raises(rlapps.JobError, match=r"diverged: .* after [\d,]+ steps"):
        trained(toy("match"), label, 20_000)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        (toy("durations"), "ppo"),
        (toy("pick"), "ppo[network=lstm,horizon=7]"),
        (toy("pick"), "reinforce[baseline=learned]"),
        (toy("match"), "es"),
        (toy("pick"), "rainbow[averaged=2,elimination=true,updates=2]"),
        (toy("pick"), "sarsa-lambda[envs=3]"),
        (toy("match"), "dyna-q[features=som,envs=3]"),
        (toy("match"), "monte-carlo[envs=32]"),
        (toy("match"), "warm-start[prior=random,demonstrations=200,updates=20]"),
        ("textbook/deep-sea-treasure", "weighted[learner=q-learning[envs=8]]"),
    ],
)
def test_a_resumed_training_ends_exactly_as_an_unbroken_one(name, label, monkeypatch):
    monkeypatch.setattr(training_module, "CHECKPOINT_SECONDS", 0)
    scenario, seen = load_scenario(name), []
    choice = choose(label, scenario, Path.cwd())
    learner, training = choice.learner(), partial(choice.training, scenario, 8000)
    with pytest.raises(InterruptedError):
        learner.train(training(checkpoint=Path("checkpoint"), on_progress=stop_halfway))
    learner.train(resumed := training(checkpoint=Path("checkpoint"), on_progress=seen.append))
    learner.train(unbroken := training())
    assert seen[0] > 0.5 and resumed.series == unbroken.series
    assert [point["score"] for point in resumed.curve] == [point["score"] for point in unbroken.curve]
    for name, array in unbroken.policy.arrays().items():
        assert np.array_equal(array, resumed.policy.arrays()[name]), name


def test_every_learner_predicts_the_same_in_a_clean_process_without_pickle():
    expected, seen = {}, {}
    for name in installed("agents"):
        if load_learner(name).needs == "copy":
            continue  # a planner saves nothing
        target, label = briefly(name)
        policy, env = trained(target, label, 150)[0], rlapps.make(target)
        if target not in seen:
            seen[target] = [env.reset(seed=seed)[0] for seed in range(1000 if target == toy("pick") else 30)]
        save(name, label, load_scenario(target), policy)
        count = 1000 if name in ("ppo", "sb3-maskable-ppo") else 30
        policy.begin(np.zeros(1, np.uint64))
        actions = [
            policy.act(env.spaces.from_gymnasium(one), np.zeros(1, int))[0].tolist() for one in seen[target][:count]
        ]
        expected[name] = (target, actions)
        assert {path.name for path in Path(name).iterdir()} == {"policy.json", "weights.safetensors"}
    Path("cases.json").write_text(json.dumps([seen, expected], default=np.ndarray.tolist))
    printed = python("""
        import json, numpy, rlapps
        seen, expected = json.load(open("cases.json"))
        for name, (target, actions) in expected.items():
            policy = rlapps.load_policy(name)
            print(name, numpy.array_equal([policy.predict(one) for one in seen[target][: len(actions)]], actions))
    """)
    assert printed.split() == [word for name in expected for word in (name, "True")]


@pytest.mark.parametrize(
    ("label", "steps", "solves"),
    [
        ("ppo[network=lstm,memory=6]", 15_000, True),
        ("dqn[network=lstm,memory=6]", 5000, True),
        ("rdpg[memory=6]", 6000, True),
        ("sb3-recurrent-ppo[n_steps=20,envs=16,n_epochs=4,learning_rate=0.005,lstm_hidden_size=16]", 8000, True),
        ("ppo", 15_000, False),
        ("dqn", 5000, False),
        ("naf", 5000, False),
        ("sarsa-lambda", 15_000, False),
    ],
)
def test_only_recurrent_learners_solve_the_memory_task(label, steps, solves):
    settings = {"continuous": label.startswith(("rdpg", "naf"))}
    success = played("textbook/memory", trained("textbook/memory", label, steps, **settings)[0], 400, **settings).rows[
        "success"
    ]
    assert success.mean() == 1 if solves else success.mean() < 0.6


def test_the_kl_penalty_holds_updates_near_their_target():
    from rlapps_agents.policy_gradient.ppo import adapted, divergence

    old, new = torch.tensor([0.5, 0.5]), torch.tensor([0.9, 0.1])
    assert float(divergence((new / old).log())) == pytest.approx(float((old * (old / new).log()).sum()))
    assert [adapted(1.0, moved, 0.01) for moved in (0.001, 0.01, 0.1)] == [0.5, 1, 2]


def test_a3cs_actors_overlap_and_the_report_says_that_runs_do_not_repeat(monkeypatch):
    from rlapps_agents.policy_gradient.trajectories import Trajectories

    gather, meeting = Trajectories.gather, threading.Barrier(4, timeout=60)

    def gather_after_meeting(stream, *arguments):
        if not stream.history:
            meeting.wait()  # passes only if all four are inside a rollout at once
        return gather(stream, *arguments)

    monkeypatch.setattr(Trajectories, "gather", gather_after_meeting)
    assert trained(toy("match"), "a3c", 1000)[1].done >= 1000
    assert "do not repeat" in rlapps.train(toy("match"), "a3c", steps=200, episodes=2).report("page.html").read_text()


def test_attention_reads_a_table_whatever_the_order_of_the_other_rows():
    policy = trained(toy("match"), "ppo[network=attention]", 8000, form="table")[0]
    assert played(toy("match"), policy, form="table").rows["return"].mean() == 5
    table = np.float32([[[1, 0], [0, 0.5], [0.5, 0.5]]])
    seen = rlapps.Observation(
        np.concatenate([table, table[:, [0, 2, 1]]]).reshape(2, 6), np.zeros((2, 3, 0), "f"), np.ones((2, 3), bool)
    )
    first, second = policy.network.infer(policy.encoder(seen))
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("label", ["ppo", "dqn", "es[hidden=]"])
def test_of_equal_candidates_a_network_takes_the_first_legal_one_however_their_scores_are_rounded(label):
    policy, rng = trained(toy("pick"), label, 150)[0], np.random.default_rng(0)
    policy.begin(np.zeros(1, np.uint64))
    for count in range(2, 200):
        rows = np.tile(rng.random(2, np.float32), (1, count, 1))
        seen = rlapps.Observation(np.zeros((1, 0), "f"), rows, np.arange(count)[None] > 0)
        assert policy.act(seen, np.zeros(1, int)) == [1]


def test_a_score_wins_by_more_than_rounding_or_not_at_all():
    from rlapps_agents.networks.policy import first_best

    scores = np.float32([[-1e9, 5, np.nextafter(np.float32(5), 6)], [-1e9, 5, 5.0001], [-3, -2, -2]])
    assert first_best(scores).tolist() == [1, 2, 1]
