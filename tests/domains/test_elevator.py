from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from harness import played, trained, write
from hypothesis import given, settings
from hypothesis import strategies as st

import rlapps

BOTH_CONTROLS = [("elevator/down-peak", "lqf"), ("elevator/lunch", "etd"), ("elevator/tower", "etd")]
FIXED = {"transfers_vary": False, "floors": 10, "floor_time": 1.45, "cars": 1}


def log(trips):
    return write("log.csv", "time,origin,destination\n" + "\n".join(",".join(map(str, trip)) for trip in trips))


def tables(scenario, policy, **settings):
    result = played(scenario, policy, 1, **settings)
    return *(pd.DataFrame(result.tables[name]) for name in ("passengers", "cars")), result.rows


@pytest.mark.parametrize(("scenario", "rule"), BOTH_CONTROLS[:2])
@pytest.mark.parametrize(("people", "round_trip"), [(1, 30.88), (10, 96.885), (16, 119.673)])
def test_the_up_peak_round_trip_agrees_with_the_formula(scenario, rule, people, round_trip):
    destinations = np.random.default_rng(0).permutation(np.arange(2, 11).repeat(800))[: 7200 if people > 1 else 2500]
    file = log((0, 1, floor) for floor in destinations)
    passengers, _, rows = tables(scenario, rule, file=file, capacity=people, turn_time=0, overtime=86_400, **FIXED)
    assert np.diff(passengers.boarded[::people]).mean() == pytest.approx(round_trip, rel=0.01)
    assert rows["stranded"] == 0


@pytest.mark.parametrize(("scenario", "rule"), BOTH_CONTROLS)
def test_one_trip_takes_the_stated_times(scenario, rule):
    rows = tables(scenario, rule, file=log([(0, 5, 1)]), **FIXED)[2]
    assert rows["wait"] == pytest.approx(7.19 + 4 * 1.45)
    assert rows["system_time"] == pytest.approx(2 * (7.19 + 4 * 1.45) + 1 + 2) and rows["floors_travelled"] == 8


@pytest.mark.parametrize(("scenario", "rule"), BOTH_CONTROLS)
@pytest.mark.parametrize("cars", [1, 2])
def test_a_full_car_leaves_nobody_behind_for_good(scenario, rule, cars):
    passengers, _, rows = tables(scenario, rule, file=log([(0, 5, 1)] * 5), capacity=2, **FIXED | {"cars": cars})
    assert rows["stranded"] == 0 and (passengers.arrival == 0).all()
    assert rows["wait"] == pytest.approx(passengers.boarded.mean()) and passengers.boarded.max() > 40


def test_lqf_waits_as_a_sweep_rule_should_and_looking_ahead_helps():
    lqf, blind, seeing = (played("elevator/down-peak", rule, 20).rows for rule in ("lqf", "esa-nq", "esa"))
    assert 16.5 < lqf["wait"].mean() < 21 and 45 < lqf["system_time"].mean() < 50
    assert seeing["squared_wait"].mean() < blind["squared_wait"].mean() < 0.8 * lqf["squared_wait"].mean()


def test_the_shipped_policy_waits_a_fifth_less_than_lqf():
    ours, lqf = (played("elevator/down-peak", policy, 40).rows["wait"].mean() for policy in ("pretrained", "lqf"))
    assert ours < 0.81 * lqf


def test_ppo_learns_to_assign_calls_better_than_the_nearest_car():
    policy = trained("elevator/lunch", "ppo[envs=16,horizon=128,minibatch=256]", 20_000)[0]
    ours, rule = (played("elevator/lunch", one, 10).rows["wait"].mean() for one in (policy, "nearest"))
    assert ours < 0.93 * rule


@pytest.mark.parametrize(("cost", "of"), [("wait", lambda w: w), ("squared", np.square), ("cubed", lambda w: w**3 / 3)])
def test_the_return_is_minus_the_cost_of_all_waits(cost, of):
    passengers, _, rows = tables("elevator/down-peak-2up", "huff", cost=cost)
    assert rows["return"] == pytest.approx(-of(passengers.boarded - passengers.arrival).sum())


def test_refusing_service_is_charged():
    passengers, _, rows = tables("elevator/down-peak", lambda seen: 1, file=log([(0, 5, 1)]), overtime=500)
    assert passengers.boarded.isna().all()
    assert (rows["stranded"], rows["wait"], rows["return"]) == (1, 500, -(500**2))


def test_learners_cannot_see_how_many_wait():
    seen = []
    for people in (1, 7):
        env = rlapps.make("elevator/down-peak", file=log([(0, 5, 1)] * people))
        seen.append([env.reset()[0], *(env.step(1)[0] for _ in range(3))])
    assert np.array_equal(*seen) and np.any(seen)


def test_a_rule_that_first_reads_a_costly_field_in_mid_episode_gets_its_value():
    def late(seen):
        busy, onward = seen.traffic > 2, (seen.empty > 0) & (seen.oldest_call > 0)
        return np.where(busy, seen.stop_gain < 0, onward) if np.any(busy) else onward

    returns = []
    for late.batched in (True, False):  # only a batched rule is spared the costly fields
        returns.append(played("elevator/down-peak", late, 2, load=0.5).rows["return"])
    assert np.array_equal(*returns)


@settings(max_examples=30)
@given(st.sampled_from(BOTH_CONTROLS), st.integers(2, 7), st.integers(1, 4), st.integers(1, 5), st.integers(0, 999))
def test_random_actions_keep_the_physics_and_the_constraints(control, floors, cars, capacity, seed):
    traffic = {"up_per_minute": 8, "interfloor": 0.5} if "down" in control[0] else {}
    building = {
        "floors": floors,
        "cars": cars,
        "capacity": capacity,
        "floor_time": 1.45,
        "load": 0.12,
        "overtime": 20_000,
    }
    passengers, paths, rows = tables(control[0], "random", seed=seed, **building, **traffic)
    assert rows["stranded"] == 0 and (passengers.boarded >= passengers.arrival - 1e-9).all()
    for car, riders in passengers.groupby("car"):
        path = paths[paths.car == car]
        assert (
            path.floor.between(1, floors).all()
            and (path.time.diff() >= 1.45 * path.floor.diff().abs() - 1e-6)[1:].all()
        )
        for rider in riders.itertuples():
            assert ((riders.boarded <= rider.boarded) & (riders.delivered > rider.boarded)).sum() <= capacity
            passed = path.floor[path.time.between(rider.boarded, rider.delivered)].tolist()
            assert (passed[0], passed[-1]) == (rider.origin, rider.destination)
            assert all((b - a) * (rider.destination - rider.origin) >= 0 for a, b in pairwise(passed))


@pytest.mark.parametrize(
    "text",
    [
        "time,origin,destination\n10,3,1\n70,1,4\n",
        "Lift log\n\nTimestamp;From;To\n04/01/2027 8:01:00;0;3\n04/01/2027 8:00:00;2;0\n",
        "date,time,from floor,to floor\nMon,12:59:30 pm,2,G\nMon,1:00:30 PM,Lobby,3\n",
    ],
)
def test_logs_as_people_save_them(text):
    passengers = tables("elevator/lunch", "eta", file=write("log.csv", text))[0]
    assert passengers[["arrival", "origin", "destination"]].to_numpy().tolist() == [[0, 3, 1], [60, 1, 4]]


def test_a_spreadsheets_serial_dates_are_not_taken_for_seconds():
    with pytest.raises(rlapps.InputError, match="spreadsheet's dates"):
        tables("elevator/lunch", "eta", file=log([(46391.3334, 3, 1), (46391.5, 1, 4)]))


def test_each_day_of_a_log_is_one_test_episode():
    file = write("log.csv", "time,origin,destination\n2027-01-04T08:00,3,1\n2027-01-05T08:00,4,1\n")
    results = rlapps.evaluate("elevator/lunch", "eta", settings={"file": file}, progress=False)
    assert results.episodes.instance.tolist() == ["2027-01-04", "2027-01-05"]
    assert "In-sample" in results.record.scenarios[0].notes[0]


def test_an_arrival_table_gives_its_mean_numbers():
    passengers = tables(
        "elevator/lunch", "eta", file=write("t.csv", "minute,origin,destination,people\n0,1,5,100\n30,5,1,400")
    )[0]
    early = passengers.arrival < 1800
    assert (passengers.origin == np.where(early, 1, 5)).all() and passengers.arrival.max() < 3600
    assert (early.sum(), (~early).sum()) == (pytest.approx(100, abs=30), pytest.approx(400, abs=60))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("5,3,14", "line 3: .* needs floors=14"),
        ("5,3,3", "line 3: .* the same floor"),
        ("5,-1,3", "line 3: origin .* basements"),
    ],
)
def test_a_broken_log_names_its_line(row, message):
    with pytest.raises(rlapps.InputError, match=message):
        tables("elevator/lunch", "eta", file=write("log.csv", f"time,origin,destination\n0,1,2\n{row}"))
