"""Packages that are really built and installed, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from harness import ROOT, cli, python


def install(*sources):
    """Into a folder of its own; returns an environment that finds it first."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", "site"]
    subprocess.run([*pip, "--no-compile", *map(str, sources)], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(Path("site").resolve())}


@pytest.mark.parametrize("kind", ["simpy", "kernel", "gymnasium", "learner"])
def test_a_new_plugin_installs_is_listed_and_passes_its_own_tests(kind):
    cli("new", "my-shop", "--kind", kind)
    environment = install("./my-shop")
    assert ("my-shop" if kind == "learner" else "my-shop/default") in cli("list", env=environment).stdout.split()
    tests = subprocess.run([sys.executable, "-m", "pytest", "my-shop"], env=environment, capture_output=True, text=True)
    assert tests.returncode == 0, tests.stdout
    assert "exists already" in cli("new", "my-shop", code=2).stderr


def test_a_broken_plugin_is_listed_as_broken_and_stops_nothing_else():
    cli("new", "shop"), cli("new", "climber", "--kind", "learner")
    environment = install("./shop", "./climber")
    cli("compare", "shop/default", "-p", "threshold", "-p", "climber", "--steps", 500, "--episodes", 5, env=environment)
    summary = pd.read_csv("runs/shop-default/summary.csv").query("metric == 'orders_taken' and policy == 'threshold'")
    assert (summary.low < summary.high).all() and "orders_taken (orders)" in Path(
        "runs/shop-default/report.html"
    ).read_text()

    for package in ("rlapps_shop", "rlapps_climber"):
        Path("site", package, "__init__.py").write_text("import not_installed")
    listing = cli("list", env=environment).stdout
    assert listing.count("is broken: ModuleNotFoundError") == 2 and "jobshop/taillard" in listing
    assert "is broken" in cli("evaluate", "shop/default", env=environment, code=2).stderr
    cli("evaluate", "jobshop/taillard", "--set", "instances=ta01", "-p", "spt", env=environment)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_rlapps_itself_installs_and_runs_outside_the_checkout(source):
    for name in ("rlapps", "domains", "agents", "scenarios"):
        shutil.copytree(ROOT / name, Path("clone", name), ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "clone")
    if source == "git":
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@b.example", "commit", "-m", "a"],
        ):
            subprocess.run(["git", *words], cwd="clone", check=True, capture_output=True)
        environment = install(f"git+{Path('clone').resolve().as_uri()}")
        environment["NUMBA_DISABLE_JIT"] = "1"  # the wheel's case compiles the same files
    else:
        build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "./clone"]
        subprocess.run(build, check=True, capture_output=True)
        environment = install(*Path().glob("*.whl"))
    assert not Path("site/agents").exists()
    printed = python(
        """
        import gymnasium
        gymnasium.make("rlapps:rlapps/channels-7x7-v0")
        import rlapps, rlapps_agents, rlapps_domains, rlapps_scenarios
        results = rlapps.compare("textbook/growth", ["closed-form", "es"], seeds=1, steps=100, episodes=1)
        assert rlapps.load_policy(rlapps_scenarios.__path__[0] + "/jobshop/taillard").spaces.columns
        print(results.failures, *(m.__file__ for m in (rlapps, rlapps_agents, rlapps_domains, rlapps_scenarios)))
        """,
        env=environment,
    )
    assert printed.startswith("[]") and printed.count("/site/") == 4
