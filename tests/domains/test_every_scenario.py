"""One suite over every registered scenario."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import rlapps
from rlapps.api import prepare
from rlapps.plugins import scenario_files

every_scenario = pytest.mark.parametrize("name", list(scenario_files()))
SHORT_FAMILIES = {
    "channels": {"training_minutes": 0.3, "minutes": 5, "warm_up": 5},
    "elevator": {"load": 0.05},
    "jobshop": {"jobs": 8, "machines": 4},
    "jobshop/dynamic": {"machines": 3, "jobs": 200, "warm_up": 20, "training_jobs": 30},
    "jobshop/repair": {"jobs": 8, "machines": 4, "moves": 30},
    "routing/zoo": {"graphs": "polska"},
    "routing/dynamic": {"warm_up": 1, "duration": 3},
    "recommendation/ab-test": {"visitors": 40},
    **{f"recommendation/{name}": {"auctions": 50} for name in ("bidding", "bidding-steady")},
    "recommendation/interests": {"time_budget": 40},
    "trading/portfolio": {"bars": 30, "window": 30},
    "trading/sp500": {"window": 30, "test_start": "2022-12-01"},
    **{f"treatment/{name}": {"horizon": 30} for name in ("hiv", "chemo")},
    "treatment/diabetes": {"minutes": 15},
    **{f"textbook/{name}": {"horizon": 20} for name in ("office", "office-team")},
    "textbook/maze": {"horizon": 60},
    "textbook/cliff": {"horizon": 60},
    **{
        f"textbook/{name}": {"pulls": 30}
        for name in ("bandit", "drifting-bandit", "contextual-bandit", "two-reward-bandit")
    },
}
SHORT = {name: SHORT_FAMILIES.get(name, SHORT_FAMILIES.get(name.partition("/")[0], {})) for name in scenario_files()}
# `check` starts three processes, so it runs on each simulator's fullest scenario and not on its plainer twins.
PLAINER = {
    "channels": ["7x7", "line", "uneven", "handoffs"],
    "driving": ["highway", "merge", "roundabout", "shielded"],
    "elevator": ["down-peak", "down-peak-2up", "up-peak", "lunch"],
    "recommendation": ["bidding-steady"],
    "trading": ["sp500"],
    "textbook": ["bandit", "cliff", "climbing", "four-rooms", "office", "rock-paper-scissors", "prisoners-dilemma"],
    "routing": ["geant2", "gbn", "failures", "zoo"],
}
CHECKED = {
    "channels/rush-hour": {
        "training_minutes": 10,
        "rows": 4,
        "columns": 4,
        "channels": 21,
        "calls_per_hour": 70,
        "handoffs": 0.15,
    },
    "jobshop/repair": {"jobs": 5, "machines": 3, "moves": 12},
    "recommendation/bidding": {"file": "auctions.csv", "auctions": 20},
    "recommendation/ratings": {"file": "ratings.csv"},
    "elevator/down-peak-4up": {"load": 0.15},
    "elevator/tower": {"load": 0.1, "floors": 8, "cars": 3},
}


def env_id(name):
    return f"rlapps:rlapps/{name.replace('/', '-')}-v0"


@every_scenario
def test_gymnasiums_and_sb3s_checkers(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.filterwarnings("ignore", ".*(unconventional shape|symmetric and normalized)")
        check_env(gymnasium.make(env_id(name), **SHORT[name]).unwrapped, skip_render_check=True)
        sb3_check_env(rlapps.make(name, **SHORT[name]))


@pytest.mark.parametrize(
    "name", [name for name in SHORT if name.split("/")[1] not in PLAINER.get(name.split("/")[0], ())]
)
def test_our_own_checks(name):
    """Repeatability, the same outside events under two policies, and the rest."""
    rng = np.random.default_rng(0)  # small files, as `check` also fits to them with Numba switched off
    np.savetxt("ratings.csv", rng.integers(1, [30, 40, 6], (200, 3)), "%d", ",")
    np.savetxt("auctions.csv", rng.random((400, 3)) * [0, 60, 0.01], "%g", ",")
    report = rlapps.check(name, SHORT[name] | CHECKED.get(name, {}))
    assert not report.failures


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@every_scenario
def test_the_vector_env_equals_single_envs(name, mode):
    settings = SHORT[name]
    ours = gymnasium.make_vec(env_id(name), 3, autoreset_mode=mode, **settings)
    singles = SyncVectorEnv([lambda: rlapps.make(name, **settings)] * 3, autoreset_mode=mode)
    assert data_equivalence(ours.reset(seed=[4, 5, 6])[0], singles.reset(seed=[4, 5, 6])[0], exact=True)
    ours.action_space.seed(0)
    endings = 0
    while endings < 6:
        actions = ours.action_space.sample()
        (*mine, info), (*theirs, their_info) = ours.step(actions), singles.step(actions)
        assert data_equivalence(mine, theirs, exact=True) and ours.observation_space.contains(mine[0])
        for row in np.flatnonzero(mine[2] | mine[3]) if mode == AutoresetMode.SAME_STEP else ():
            assert data_equivalence(info["final_obs"][row], their_info["final_obs"][row], exact=True)
        endings += (mine[2] | mine[3]).sum()


@every_scenario
def test_its_line_up_fits(name):
    (contest,) = prepare("compare", name, None, {"settings": SHORT[name]})[1]
    assert contest.scenario.spec.learner in contest.trials


@every_scenario
def test_masks_agree_and_observations_are_fresh(name):
    env = rlapps.make(name)
    first, info = env.reset(seed=1)
    if env.spaces.masked:
        assert np.array_equal(info["action_mask"], env.action_masks())
        assert np.array_equal(info["action_mask"], first["action_mask"])
    env.step(env.action_space.sample())
    assert data_equivalence(first, rlapps.make(name).reset(seed=1)[0], exact=True)


@every_scenario
def test_it_can_be_rendered(name):
    env = gymnasium.make(env_id(name), render_mode="rgb_array", disable_env_checker=True, **SHORT[name])
    env.reset(seed=0)
    env.step(env.action_space.sample())
    picture = env.render()
    assert picture.dtype == np.uint8 and picture.shape[2] == 3 and picture.std() > 0
