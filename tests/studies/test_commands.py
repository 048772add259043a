"""The commands, as a user runs them."""

import html
import inspect
import json
import re
import shutil
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
from harness import cli, played, python, toy, write

import rlapps

SMALL = ["jobshop/taillard", "--set", "instances=ta01,ta41,ta02", "--set", "jobs=6", "--set", "machines=5"]


def test_rows_are_the_same_for_any_workers_and_any_order_of_policies():
    policies = ["random", "fdd-mwkr", "reinforce", "sb3-maskable-ppo[n_steps=16]"]
    for out, order, workers in [("a", policies, 1), ("b", policies[::-1], 2)]:
        named = [word for policy in order for word in ("-p", policy)]
        printed = cli(
            "compare", *SMALL, *named, "--seeds", 3, "--steps", 2000, "--workers", workers, "--out", out
        ).stdout
    assert Path("a/episodes.csv").read_bytes() == Path("b/episodes.csv").read_bytes()
    assert "the best rule, fdd-mwkr" in printed and "Report: b/report.html" in printed

    episodes, summary = pd.read_csv("a/episodes.csv"), pd.read_csv("a/summary.csv")
    assert (
        ",".join(episodes)
        == "scenario,policy,seed,episode,return,steps,illegal_actions,makespan,gap,tardiness,instance"
    )
    rule = episodes[episodes.policy == "fdd-mwkr"]
    assert rule.makespan.tolist()[:2] == [1433, 2537] and rule.seed.isna().all()
    assert episodes[episodes.policy == "reinforce"].groupby("seed")["return"].sum().nunique() == 3
    assert set(summary.reference) == {"fdd-mwkr"} and set(summary.metric) == {"makespan", "gap", "return"}
    schedules = rlapps.load_results("a").table("schedule")
    assert (
        schedules.groupby(["policy", "seed", "episode"], dropna=False).end.max().tolist() == episodes.makespan.tolist()
    )

    page = Path("a/report.html").read_text()
    assert page.count("data:image/png") == 6 and not re.search(r"https?://|<script", page)
    assert "rlapps compare jobshop/taillard -p random -p fdd-mwkr" in page
    shutil.rmtree("a/jobs")
    cli("report", "a", "-o", "again.html")
    assert Path("again.html").read_text() == page


def test_train_makes_a_saved_policy_that_evaluate_and_predict_use():
    cli("train", toy("pick"), "--steps", 20_000, "--seeds", 2, "--out", "mine")
    record = json.loads(Path("mine/study.json").read_text())["scenarios"][0]["policies"][0]
    curves = pd.read_csv("mine/curves.csv").groupby("seed").score.max()
    assert curves[record["deploy_seed"]] == curves.max()
    results = rlapps.evaluate(toy("pick"), ["first", "mine"], settings={"rows": 10})
    assert results.summary().set_index("policy").verdict["mine"] == "better" and results.episodes.seed.isna().all()
    seen = {"candidates": [[0.1, 0.1], [0.9, 0.9], [0.8, 0.7]], "action_mask": [1, 0, 1]}
    assert rlapps.load_policy("mine").predict(seen) == 2
    merged = rlapps.load_results("mine", rlapps.evaluate(toy("pick"), out="rules").folder).summary().set_index("policy")
    assert set(merged.index) == {"ppo", "first", "random"} and merged.difference["random"] < 0
    with pytest.raises(rlapps.InputError, match="does not fit jobshop/taillard"):
        rlapps.evaluate("jobshop/taillard", "mine")


def test_a_policy_trained_on_one_gymnasium_env_runs_on_another_with_the_same_spaces():
    cli("train", "gym:CartPole-v1", "--steps", 20_000, "--episodes", 5, "--out", "pole")
    assert played("gym:CartPole-v0", "./pole").rows["return"].mean() > 150
    assert rlapps.load_policy("pole").predict(gymnasium.make("CartPole-v1").reset(seed=0)[0]) in (0, 1)
    with pytest.raises(rlapps.InputError, match="does not fit gym:Acrobot-v1"):
        played("gym:Acrobot-v1", "./pole")


def test_an_unguarded_script_with_its_own_rule_never_imports_torch():
    write("torch.py", "open('torch was imported', 'w')")  # found first, here and in the workers
    printed = python("""
        import rlapps
        shortest = lambda seen: -seen.duration - 1000 * seen.delay
        results = rlapps.evaluate("jobshop/taillard", ["mwkr", shortest], settings={"instances": "ta01"})
        print(results.episodes.makespan.tolist(), results.failures, (results.folder / "report.html").read_text())
    """)
    assert printed.startswith("[1462.0, 1491.0] []") and not Path("torch was imported").exists()
    assert "The best rule was left out: fdd-mwkr. The reference is mwkr." in printed


def test_help_imports_nothing_heavy():
    loaded = python("import sys, rlapps.cli; print(*sys.modules)").split()
    assert not {"torch", "numba", "pandas", "pydantic", "matplotlib"} & set(loaded)


def test_list_shows_scenarios_rules_learners_and_units():
    assert {"jobshop/taillard", "fdd-mwkr", "sb3-sac"} <= set(cli("list").stdout.replace(",", "").split())
    details = cli("list", "channels").stdout
    assert all(word in details for word in ["scarcity (best)", "calls_per_hour", "calls an hour", "sb3-dqn"])


@pytest.mark.parametrize(
    ("command", "scenario", "options", "message"),
    [
        ("compare", "jobshop/tailard", {}, "Did you mean 'jobshop/taillard'"),
        ("compare", "jobshop/taillard", {"policies": ["mwkrr"]}, "Did you mean 'mwkr'"),
        ("compare", "channels/7x7", {"settings": {"calls_per_hr": 1}}, "Did you mean 'calls_per_hour'"),
        ("compare", "channels/7x7", {"settings": {"calls_per_hour": -5}}, "calls_per_hour = -5: it should be greater"),
        ("compare", "channels/7x7", {"settings": {"calls_per_hour": "nan"}}, "finite"),
        ("compare", "jobshop/taillard", {"policies": ["ppo[learning_rat=3e-4]"]}, "Did you mean 'learning_rate'"),
        ("compare", "jobshop/taillard", {"policies": ["sb3-sac"]}, "needs continuous actions.*These fit: .*ppo"),
        ("compare", "jobshop/taillard", {"policies": ["ppo[network=cnn]"]}, "needs an image"),
        ("compare", "jobshop/taillard", {"settings": {"file": "gone.txt"}}, "Cannot read .*gone.txt"),
        ("compare", "jobshop/taillard", {"settings": {"instances": "ta81"}}, "Unknown instance 'ta81'"),
        ("compare", "jobshop/taillard", {"seeds": 0}, "seeds = 0"),
        ("compare", "jobshop/taillard", {"device": "cuda:99"}, "device 'cuda:99' cannot be used"),
        ("compare", "textbook/maze", {"cluster": "nonsense://"}, "No Dask scheduler answers"),
        ("compare", "gym:CartPol-v1", {}, "CartPole"),
        ("compare", "gone.py", {}, "Cannot read .*gone.py"),
        ("evaluate", "jobshop/taillard", {"policies": ["ppo"]}, "evaluate never trains"),
        ("evaluate", "jobshop/taillard", {"policies": ["runs/gone"]}, "no saved policy at runs/gone"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, scenario, options, message):
    with pytest.raises(rlapps.InputError, match=message):
        getattr(rlapps, command)(scenario, **options)
    assert not list(Path().iterdir())


def test_bad_input_exits_with_2_and_one_line():
    write("shop.txt", "2 2\n0 1 1 1\n0 1 1 oops\n")
    done = cli("compare", "jobshop/taillard", "--set", "file=shop.txt", code=2)
    assert done.stderr.count("\n") == 1 and "shop.txt, line 3" in done.stderr and not Path("runs").exists()


def test_names_stay_text_in_the_page_and_in_spreadsheets():
    def script(seen):
        return 0

    def formula(seen):
        return 1

    script.__name__, formula.__name__ = "<script>$x^{$[/b]", "=1+1"
    scenario = write("@<b>.toml", f"extends = {toy('pick')!r}\ndescription = '<script>'")
    results = rlapps.evaluate(scenario, [script, formula], out="run")
    page = Path("run/report.html").read_text()
    assert "<script" not in page and "<b>" not in page and html.escape(script.__name__) in page
    for name in ("episodes", "summary", "timings"):
        table = pd.read_csv(f"run/{name}.csv")
        assert set(table.policy) == {script.__name__, "'=1+1"} and set(table.scenario) == {"'@<b>.toml"}
    pd.testing.assert_frame_equal(rlapps.load_results("run").summary(), results.summary())
    assert script.__name__ in cli("report", "run").stdout


def test_an_sb3_zip_needs_consent_and_its_normaliser():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    env = VecNormalize(make_vec_env("CartPole-v1", 4, seed=0))
    model = PPO("MlpPolicy", env, n_steps=64, learning_rate=0.003, seed=0).learn(3000)
    model.save("model.zip")
    env.save("vecnormalize.pkl")
    assert "--allow-pickle" in cli("evaluate", "gym:CartPole-v1", "-p", "model.zip", code=2).stderr
    with pytest.raises(rlapps.InputError, match=r"vecnormalize\.pkl may be this model's normaliser"):
        rlapps.evaluate("gym:CartPole-v1", "model.zip", allow_pickle=True)
    label = "model.zip[normaliser=vecnormalize.pkl]"
    results = rlapps.evaluate("gym:CartPole-v1", label, allow_pickle=True, episodes=3)
    expected = played("gym:CartPole-v1", lambda seen: model.predict(env.normalize_obs(seen), deterministic=True)[0], 3)
    assert results.episodes["return"].tolist() == expected.rows["return"].tolist()
    with pytest.raises(rlapps.InputError, match="does not fit"):
        rlapps.evaluate("gym:Acrobot-v1", label, allow_pickle=True)


def test_a_rule_may_name_types_that_it_does_not_import():
    write("rule.py", "def first(seen: Unknown, index: int = 0) -> Missing:\n    return index\n")
    results = rlapps.evaluate(toy("pick"), ["rule.py:first[index=1]"], episodes=3)
    assert results.episodes.steps.tolist() == [5, 5, 5]


@pytest.mark.parametrize("public", [getattr(rlapps, name) for name in rlapps.__all__], ids=rlapps.__all__)
def test_a_notebook_can_show_the_signatures_of_the_api(public):
    """Annotations that name a type which is imported for mypy alone must stay text."""
    for member in vars(public).values() if inspect.isclass(public) else [public]:
        if inspect.isfunction(member):
            assert str(inspect.signature(member)).startswith("(")
