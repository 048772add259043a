import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from harness import played, save, trained, write
from hypothesis import given
from hypothesis import strategies as st
from rlapps_domains.driving import roads, vehicles
from rlapps_domains.driving.rules import lane_keeping_gains
from rlapps_domains.driving.tasks import FASTER, IDLE, LEFT, RIGHT
from rlapps_domains.driving.traffic import AGGRESSIVE
from scipy.linalg import solve_discrete_are

import rlapps
from rlapps.policies.choice import choose
from rlapps.scenario import load_scenario

FAST = "driving/highway-fast"
ROAD_TASKS = [FAST, "driving/merge", "driving/intersection", "driving/roundabout"]
# The crash rate, return, speed and length in a separate port of highway-env, over 4,000 episodes.
CALIBRATION = {
    "idle": (IDLE, 0.952, 11.52, 24.25, 14.70),
    "slower": (4, 0.026, 20.78, 20.01, 29.66),
    "faster": (FASTER, 1.0, 6.86, 28.24, 8.01),
    "random": (None, 0.957, 8.11, 24.00, 10.89),
}


def placed(*cars, **settings):
    """A highway with these vehicles, the ego first: x, y, heading, speed and target speed."""
    file = write("start.json", json.dumps({"episodes": [{"vehicles": [[*car, 4, 0] for car in cars]}]}))
    (env := rlapps.make(FAST, file=file, **settings)).reset()
    return env, env.batch.cars[0]


def total(env, actions):
    env.reset()
    return sum(env.step(action)[1] for action in actions)


def test_highway_envs_own_episodes_repeat_exactly(data):
    env = rlapps.make(FAST, file=(file := data / "episodes/highway_fast_episodes.json"))
    for number, episode in enumerate(json.loads(file.read_text())["episodes"]):
        for run in episode["runs"].values():
            first = env.reset(options={"episode": number})[0]
            steps = [env.step(action) for action in run["actions"]]
            assert first == pytest.approx(np.array(episode["first_observation"]), abs=1e-6)
            assert len(steps) == run["steps"] and steps[-1][4]["crashed"] == run["crashed"]
            assert sum(step[1] for step in steps) == pytest.approx(run["total_reward"], abs=1e-9)


@pytest.mark.parametrize("name", CALIBRATION)
def test_the_calibration_table(name):
    action, *expected = CALIBRATION[name]
    rows = played(FAST, "random" if action is None else rlapps.batched(lambda seen: action), 4000).rows
    for metric, value in zip(("crashed", "return", "speed", "steps"), expected, strict=True):
        assert rows[metric].mean() == pytest.approx(value, abs=3 * np.sqrt(2 / 4000) * rows[metric].std() + 0.005)


def test_manoeuvres_on_an_empty_road():
    env, cars = placed((0, 0, 0, 25, 25))
    seen = [(env.step(action)[1], cars[0].y, cars[0].x) for action in (RIGHT, IDLE, IDLE)]
    assert (
        pytest.approx(
            np.array([[0.8327, 0.8333, 0.8333], [3.66, 3.9885, 3.9996], [24.6802, 49.6765, 74.6765]]), abs=1e-4
        )
        == np.array(seen).T
    )
    env.reset()
    seen = [(env.step(action)[1], cars[0].speed) for action in (FASTER, IDLE, IDLE)]
    assert (
        pytest.approx(np.array([[0.9158, 0.9310, 0.9330], [29.3416, 29.9133, 29.9886]]), abs=1e-4) == np.array(seen).T
    )


@pytest.mark.parametrize(("speed", "gap"), [(5, 17.5068), (10, 25.1558), (20, 44.6525), (25, 66.0138)])
def test_idm_settles_at_its_equilibrium_gap(speed, gap):
    env, cars = placed((100, 0, 0, speed, speed), (0, 0, 0, speed, 30), lanes=1, duration=300)
    total(env, [IDLE] * 300)
    assert cars[0].x - cars[1].x == pytest.approx(gap, abs=1e-3)


def test_a_car_that_is_too_close_does_not_reverse():
    env, cars = placed((7, 0, 0, 0, 0), (0, 0, 0, 0, 20), lanes=1)
    total(env, [IDLE] * 10)
    assert cars[1].x == 0


@given(st.floats(6, 200), st.floats(-1.9, 1.9))
def test_no_time_step_skips_a_head_on_crash(gap, offset):
    one, other = np.zeros(2, vehicles.VEHICLE)
    vehicles.put(one, 0.0, 0.0, 0.0, 40.0)
    vehicles.put(other, gap, offset, np.pi, 40.0)
    for _ in range(20):
        vehicles.collide(one, other, 0.2)
        vehicles.move(one, 0.2)
        vehicles.move(other, 0.2)
    assert one.crashed and other.crashed


@pytest.mark.parametrize("gap", [6, 9, 14, 20])
def test_nor_does_the_very_first_step(gap):
    env, _ = placed((0, 0, 0, 40, 40), (gap, 0, np.pi, 40, 40), lanes=1)
    assert env.step(IDLE)[2]


@pytest.mark.parametrize("task", [roads.merge, roads.intersection, roads.roundabout])
def test_every_route_is_continuous_and_ends_at_its_exit(task):
    network = task()
    for road, destination in np.ndindex(network.routes.shape[:2]):
        following, lane = network.routes[road, destination]
        if following != roads.NOWHERE:
            x, y, cos, sin = vehicles.pose(network.roads[road], network.roads[road].length, max(lane, 0) * 4.0)
            along, lateral = vehicles.project(network.roads[following], x, y)
            assert abs(lateral - round(lateral / 4) * 4) < 1e-6 and -1e-6 < along < 231
            assert np.dot(vehicles.pose(network.roads[following], along, lateral)[2:], (cos, sin)) > 0.99
    for arm in roads.ARMS if "in0" in network.names else ():
        road = network.names[f"in{(arm + 1) % 4}"]
        while network.routes[road, arm, 0] != roads.NOWHERE:
            road = network.routes[road, arm, 0]
        assert road == network.names[f"out{arm}"]


@pytest.mark.parametrize("scenario", ROAD_TASKS[1:])
def test_traffic_keeps_to_the_road_and_rarely_crashes_into_itself(scenario):
    (envs := rlapps.make_vec(scenario, 200)).reset(seed=0)
    for _ in range(10):
        envs.step(np.full(200, 4))
    traffic = envs.batch.cars[(np.arange(envs.batch.cars.shape[1]) < envs.batch.trips["count"][:, None])]
    assert traffic["crashed"].mean() < 0.06
    assert (np.abs(traffic["lateral"] - 4 * traffic["lane"]) < 2.5)[~traffic["crashed"]].mean() > 0.99


def test_the_rates_of_physics_and_policy_agree_or_are_refused():
    for rate in (25, 2):
        with pytest.raises(rlapps.InputError, match="must be a multiple"):
            rlapps.make(FAST, policy_hz=rate)
    env, cars = placed((0, 0, 0, 25, 25), policy_hz=25, physics_hz=25)
    assert sum(env.step(IDLE)[4]["elapsed"] for _ in range(50)) == pytest.approx(2) and cars[0].x == pytest.approx(50)


def test_neither_stopping_nor_weaving_pays():
    env, _ = placed((0, 8, 0, 25, 25), actions="continuous")
    assert total(env, [(-1, 0)] * 5 + [(0, 0)] * 20) < 0.2 * total(env, [(0, 0)] * 25)
    env, _ = placed((0, 4, 0, 25, 25))
    assert total(env, [LEFT, RIGHT, RIGHT, LEFT] * 5) < total(env, [IDLE] * 20)
    for scenario in ROAD_TASKS[2:]:
        assert (
            played(scenario, "slower", 100).rows["return"].mean()
            < played(scenario, "idle", 100).rows["return"].mean() - 2
        )


def test_styles_and_other_tasks_leave_a_second_env_alone():
    before = played(FAST, "idle", 5).rows["return"]
    (envs := rlapps.make_vec(FAST, 200, aggressive=0.3)).reset(seed=0)
    assert (envs.batch.cars["style"][:, 1:21] == AGGRESSIVE).mean() == pytest.approx(0.3, abs=0.025)
    for scenario in ROAD_TASKS:
        rlapps.make(scenario).reset()
    assert (played(FAST, "idle", 5).rows["return"] == before).all()
    with pytest.raises(rlapps.InputError, match="Did you mean 'lanes'"):
        rlapps.make(FAST, lane_count=3)


def test_each_observation_shows_the_car_ahead():
    def seen(kind):
        env = placed((100, 4, 0, 25, 25), (120, 4, 0, 20, 20), observation=kind)[0]
        observation = env.reset()[0]
        assert env.observation_space.contains(observation)
        return observation

    assert seen("kinematics")[1].tolist() == pytest.approx([1, 0.1, 0, -5 / 80, 0])
    times = seen("ttc")  # the bumpers are 15 m apart, and close at 5 m/s
    assert times[1, 1, :2].max() == 0 and times[1, 1, 3] == 1 and not times[0].any() and times[1, 0, 3:].max() < 0.05
    grid = seen("grid")
    assert (
        np.argwhere(grid[0]).tolist() == [[5, 5], [9, 5]]
        and grid[1, 9, 5] == -5 / 40
        and grid[3, :, 4:7].all()
        and not grid[3, :, :4].any()
    )
    image = seen("image")
    assert (
        image[24, 24].tolist() == [255, 255, 0] and image[30, 24].tolist() == [255, 0, 255] and not image[:, :12].any()
    )


class Stranger(gymnasium.Env):
    """highway-env's default spaces."""

    observation_space, action_space = gymnasium.spaces.Box(-np.inf, np.inf, (5, 5)), gymnasium.spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        return np.zeros((5, 5), np.float32), {}


def test_a_learner_beats_braking_and_its_policy_fits_highway_envs_spaces():
    policy = trained(FAST, "ppo[envs=128]", 200_000)[0]
    assert played(FAST, policy, 500).rows["return"].mean() > 21
    save("saved", "ppo", load_scenario(FAST), policy)
    assert rlapps.load_policy("saved").predict(Stranger().reset()[0]) in range(5)
    assert not rlapps.load_policy("saved").spaces.differences(
        rlapps.Domain(Stranger).simulator.batch({}, 1, None).spaces
    )


@pytest.mark.parametrize("settings", [{"observed": 10}, {"observation": "image"}], ids=str)
def test_another_observation_is_right_before_reset_and_can_be_saved(settings):
    env = rlapps.make(FAST, **settings)
    assert env.observation_space.shape == ((10, 5) if "observed" in settings else (48, 48, 3))
    scenario = load_scenario(FAST, settings)
    save("saved", "ppo", scenario, choose("ppo", scenario, Path.cwd()).learner().policy(scenario.spaces))
    assert rlapps.load_policy("saved").predict(env.reset()[0]) in range(5)


@pytest.mark.parametrize("distance", [0.5, 5, 25])
def test_the_lane_keeping_gains_solve_riccatis_equation(distance):
    a, b = np.array([[1, distance], [0, 1]]), np.array([[distance + distance**2 / 5], [distance / 2.5]])
    p = solve_discrete_are(a, b, np.diag([1, 10]), [[100]])
    assert lane_keeping_gains(distance) == pytest.approx((b.T @ p @ a / (100 + b.T @ p @ b))[0], rel=1e-4)


def test_with_continuous_actions_the_rules_still_drive():
    steering = {"actions": "continuous", "policy_hz": 5}
    assert played("driving/intersection", "lqr", 5, vehicles=0, density=1e-9, **steering).rows["success"].all()
    for rule in ("idm-mobil", "ttc"):
        assert played(FAST, rule, 50, **steering).rows["crashed"].mean() < 0.2


def test_ilqr_parks():
    assert played("driving/parking", "ilqr", 20).rows["success"].mean() >= 0.95
    assert played("driving/parking", lambda seen: (1, 0), 10, parked=10).rows["crashed"].mean() >= 0.8


def test_mcts_crashes_less_than_its_prior():
    planned, prior = (played(FAST, policy, 6, duration=15).rows for policy in ("mcts[prior=idle,depth=6]", "idle"))
    assert planned["crashed"].sum() < prior["crashed"].sum() and planned["return"].mean() > prior["return"].mean()
