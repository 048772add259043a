"""What a report tells its two readers, in each of its forms."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import cli, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, trim_mean

import rlapps
from rlapps.reports import suite

HOSTILE = r"[a]_b_ $x^{ \input{c} <i>|#%&~*"
SHOP = {"instances": [f"ta{number:02}" for number in range(1, 21)]}


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    def longest(seen):
        return seen.duration

    longest.__name__ = HOSTILE
    policies, out = ["fdd-mwkr", "spt", longest], tmp_path_factory.mktemp("shops")
    return rlapps.evaluate("jobshop/taillard", policies, settings=SHOP, out=out, reference="spt", workers=1)


def markdown(results):
    return results.report("report.md").read_text()


def outside(**scores):
    """A table of another tool's results, from arrays of (scenarios, seeds, episodes)."""
    rows = [(f"s{at[0]}", name, *at[1:], value) for name, own in scores.items() for at, value in np.ndenumerate(own)]
    pd.DataFrame(rows, columns=["Env", "Algorithm", "Seed", "Episode", "Reward"]).to_csv("other.csv", index=False)
    return rlapps.load_results("other.csv")


def test_it_shows_how_often_a_policy_loses_and_its_worst_episode(shops):
    spans = shops.episodes.pivot(index="episode", columns="policy", values="makespan")
    ours, theirs = spans["fdd-mwkr"], spans["spt"]
    shares = f"{(ours < theirs).mean():.1%} | {(ours > theirs).mean():.1%}"
    assert f"| fdd-mwkr | {shares} | {ours.max():,.0f} | {ours.max():,.0f} | {ours.idxmax()} |" in markdown(shops)
    worst = shops.record.scenarios[0].worst
    assert (worst.policy, worst.episode) == (HOSTILE, spans[HOSTILE].idxmax())
    assert (shops.folder / worst.picture).exists() and not worst.command  # a function in memory cannot be named


def test_the_command_for_the_worst_episode_runs():
    results = rlapps.compare(
        "textbook/maze", ["shortest-path", "sarsa"], seeds=1, steps=200_000, settings={"slip": 0.3}
    )
    command = results.record.scenarios[0].worst.command
    assert command in markdown(results) and "--set slip=0.3" in command and "seed-0" in command
    assert "Wrote maze.gif" in cli(*shlex.split(command)[1:], "--frames", 2).stdout


def test_a_gain_names_what_it_gives_up():
    results = rlapps.evaluate("driving/highway-fast", ["slower", "ttc"], episodes=300, reference="slower", workers=1)
    assert re.search(r"ttc does worse than slower on lane_changes \(3.\d+ against 0", markdown(results))


def test_a_sweep_says_where_the_advantage_ends():
    results = rlapps.evaluate("trading/portfolio", ["buy-and-hold", "momentum"], sweep={"cost": [0, 0.0005, 0.05]},
                              reference="buy-and-hold", episodes=150, workers=1)  # fmt: skip
    assert "momentum against buy-and-hold, by cost: better from 0 to 0.0005; worse at 0.05." in markdown(results)


def test_an_undecided_verdict_says_what_to_run_next():
    noise = np.random.default_rng(0).normal(size=(2, 1, 3, 50))
    rule = 10 + noise[0] - noise[0].mean()
    assert re.search(
        r"--seeds \d+ --episodes \d+ should", repr(outside(rule=rule, near=10.2 + noise[1] - noise[1].mean()))
    )
    same = outside(rule=rule, same=10.001 + noise[1] - noise[1].mean())
    same.record.scenarios[0].margin, same._summary = float(re.search(r"--margin (\S+)", repr(same))[1]), None
    assert same.summary().verdict[1] == "equivalent"


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_the_figures_across_scenarios_agree_with_scipy(seed, quarter):
    ours, theirs = np.random.default_rng(seed).integers(6, size=(2, 4, 4 * quarter)).astype(float)
    assert suite.interquartile_mean(list(ours)) == pytest.approx(trim_mean(ours.ravel(), 0.25))
    wins = mannwhitneyu(ours, theirs, axis=1).statistic / ours.shape[1] ** 2
    assert suite.chance_of_improvement(list(ours), list(theirs)) == pytest.approx(wins.mean())


def test_scenarios_of_any_scale_weigh_the_same():
    rule = np.array([1.0, 100, -10, 1000, 0])[:, None, None] * np.ones((5, 3, 2))
    gains = np.array([-0.5, 0.1, 0.3, 9, 0])[:, None, None]
    page = markdown(outside(rule=rule, learner=rule + gains * np.abs(rule)))
    assert "Across 4 scenarios" in page and "| learner | 20.00% | 75.00% |" in page and "clear of 0: s4." in page


def test_markdown_and_latex_keep_names_as_text_and_have_figures_as_pdf(shops):
    cli("report", shops.folder, "-o", "out/my report.tex")
    latex, page = Path("out/my report.tex").read_text(), markdown(shops)
    assert r"\input" not in latex and r"\[a\]\_b\_ \$x^{ \\input{c} \<i\>\|\#%\&\~\*" in page
    figures = [Path("out", name) for name in re.findall(r"\{([^{}]+\.pdf)\}", latex)]
    assert len(figures) == 5 and all(path.read_bytes().startswith(b"%PDF") for path in figures)
    assert all(Path(name).exists() for name in re.findall(r"\]\((report-figures.+?)\)", page))
    assert "an .html, .md or .tex file" in cli("report", shops.folder, "-o", "report.doc", code=2).stderr
    if shutil.which("pdflatex"):
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "my report.tex"], cwd="out", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout


def test_a_notebook_gets_the_verdict_without_styles(shops):
    shown = shops._repr_html_()
    assert "is worse than spt" in shown and "<table>" in shown and not re.search("<style|<i>|<body", shown)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_the_page_fits_wide_and_narrow_screens(shops):
    """A table may scroll within its box; nothing else may stick out."""
    shops.report("report.html")
    write("screens.html", """
        <iframe src="report.html" width="360"></iframe><iframe src="report.html" width="1280"></iframe>
        <script>onload = () => document.body.textContent = JSON.stringify(Array.from(frames, ({document: page}) => [
            page.documentElement.scrollWidth - page.documentElement.clientWidth,
            [...page.images].filter(image => image.naturalWidth).length]))</script>
    """)  # fmt: skip
    options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--disable-background-networking"]
    command = ["chromium", *options, f"--user-data-dir={Path.cwd()}/profile", "--dump-dom", "screens.html"]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert json.loads(re.search(r"\[\[.*\]\]", page)[0]) == [[0, 5], [0, 5]]


def test_unlike_runs_are_not_merged(shops):
    record = json.loads((shops.folder / "study.json").read_text())
    shutil.copytree(shops.folder, "other")
    record["scenarios"][0]["worlds"] = "other"
    for change, cause in [({}, "another version of the scenario"), ({"seed": 7}, "the root seed is 7 against 0")]:
        Path("other/study.json").write_text(json.dumps(record | change))
        with pytest.raises(rlapps.InputError, match=cause):
            rlapps.load_results(shops.folder, "other")
    rlapps.evaluate("jobshop/taillard", "spt", settings=SHOP, episodes=3, out="fewer")
    assert "the number of test episodes is 3 against 20" in cli("report", shops.folder, "fewer", code=2).stderr


def test_another_tools_results_join_a_run(shops):
    spans = shops.episodes[shops.episodes.policy == "spt"].makespan.to_numpy()
    rows = "".join(f"theirs;{number + 1};{spans[number] - 10.5}\n".replace(".", ",") for number in range(19, -1, -1))
    write("theirs.csv", f"Results of Monday\n\nMethod;Episode;Makespan (min)\n{rows}")
    merged = rlapps.load_results("theirs.csv", shops.folder)
    assert merged.summary().set_index(["policy", "metric"]).difference["theirs", "makespan"] == -10.5
    assert "theirs was read from theirs.csv" in markdown(merged)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy,return\na,1", "needs a column 'makespan'"),
        ("policy,makespan\na,1\na,2", "has 2 episodes, where 20 are needed"),
        ("policy,episode,makespan\n" + "a,0,1\n" * 20, "line 3: episode must come once in each seed"),
        ("scenario,policy,makespan\njobshop/tailard,a,1", "Did you mean 'jobshop/taillard'"),
        ("policy,makespan,gap\n" + "a,1,\n" * 19 + "a,,1", "line 21: makespan is empty"),
    ],
)
def test_a_table_that_does_not_fit_the_run_is_refused(shops, text, message):
    with pytest.raises(rlapps.InputError, match=message):
        rlapps.load_results(shops.folder, write("theirs.csv", text))
