"""Short ways to run the product: as a command, or in this process."""

import subprocess
import sys
import textwrap
from pathlib import Path

import rlapps
from rlapps.evaluation import play
from rlapps.exact import exact_return
from rlapps.policies.choice import choose
from rlapps.policies.saved import pack_policy
from rlapps.scenario import load_scenario

ROOT = Path(__file__).parents[1]
RLAPPS = str(Path(sys.executable).with_name("rlapps"))


def toy(name):
    return str(ROOT / "tests" / "toys" / f"{name}.py")


def example(name):
    return str(ROOT / "examples" / name)


def cli(*words, code=0, **options):
    done = subprocess.run([RLAPPS, *map(str, words)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))
    return name


def played(name, policy, episodes=20, seed=0, **settings):
    """Test episodes under a policy's name, a function or a policy."""
    scenario = load_scenario(name, settings)
    if not isinstance(policy, rlapps.Policy):
        policy = choose(policy, scenario, Path.cwd()).policy(scenario)
    return play(scenario, policy, rlapps.Episodes.of("test", range(episodes), seed), keep_tables=True)


def trained(name, learner, steps, run=0, device="cpu", **settings):
    """The policy that a training chose, rebuilt from its arrays; and the training."""
    scenario = load_scenario(name, settings)
    choice = choose(learner, scenario, Path.cwd())
    learner, training = choice.learner(), choice.training(scenario, steps, run=run, device=device)
    learner.train(training)
    policy = learner.policy(scenario.spaces)
    policy.load(training.best)
    return policy, training


def stop_halfway(fraction):
    """A training's `on_progress`."""
    if fraction > 0.5:
        raise InterruptedError


def save(folder, label, scenario, policy):
    choice = choose(label, scenario, Path.cwd())
    Path(folder).mkdir()
    for name, content in pack_policy(choice.name, choice.learner(), scenario.spaces, policy.saved_arrays()).items():
        Path(folder, name).write_bytes(content)


def exactly(name, policy, **settings):
    scenario = load_scenario(name, settings)
    if not isinstance(policy, rlapps.Policy):
        policy = choose(policy, scenario, Path.cwd()).policy(scenario)
    return exact_return(scenario.model, scenario.spaces, policy)


def learned_return(name, learner, steps, episodes=50, run=0, device="cpu", **settings):
    policy, _ = trained(name, learner, steps, run, device, **settings)
    return played(name, policy, episodes, **settings).rows["return"].mean()
