from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import played, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rlapps_domains.jobshop.readers import read_instances
from rlapps_domains.jobshop.taillard import taillard
from schedules import checked_makespan

import rlapps

RULES = {"spt": "SPT", "mwkr": "MWKR", "mopnr": "MOPNR", "fdd-mwkr": "FDD/MWKR"}
SHOP = "2 3\n0 3 1 2 2 2\n0 2 2 1 1 4\n"


def plain_dispatch(routes, durations, rule):
    """Non-delay dispatching, straight from its definition."""
    done, job_free, machine_free = [0] * len(routes), [0] * len(routes), [0] * len(routes[0])
    while waiting := [job for job in range(len(routes)) if done[job] < len(routes[job])]:
        starts = {job: max(job_free[job], machine_free[routes[job][done[job]]]) for job in waiting}

        def priority(job):
            k, times = done[job], durations[job]
            ratio = sum(times[: k + 1]) / sum(times[k:]) if sum(times[k:]) else np.inf
            return {"spt": times[k], "mwkr": -sum(times[k:]), "mopnr": k, "fdd-mwkr": ratio}[rule]

        job = min((job for job in waiting if starts[job] == min(starts.values())), key=priority)
        job_free[job] = machine_free[routes[job][done[job]]] = starts[job] + durations[job][done[job]]
        done[job] += 1
    return max(job_free)


@pytest.mark.parametrize("rule", RULES)
def test_rules_give_the_reference_makespans_with_valid_schedules(data, rule):
    instances = read_instances(data / "jobshop/standard")
    names = [instance.name for instance in instances]
    result = played("jobshop/taillard", rule, len(names), file=data / "jobshop/standard")
    expected = pd.read_csv(data / "jobshop/rule_makespans.csv", index_col=0).loc[names, RULES[rule]]
    known = pd.read_csv(data / "jobshop/best_known.csv", index_col=0).loc[names]
    assert result.rows["makespan"].tolist() == expected.tolist()
    assert result.rows["gap"] == pytest.approx((expected / known.upper_bound - 1).to_numpy())
    for number, schedule in pd.DataFrame(result.tables["schedule"]).groupby("episode"):
        assert checked_makespan(instances[number], schedule) == expected.iloc[number] >= known.lower_bound.iloc[number]


def test_the_generator_makes_taillards_files(data):
    for made in taillard():
        (read,) = read_instances(data / f"jobshop/standard/{made.name}.txt")
        assert np.array_equal(made.routes, read.routes) and np.array_equal(made.durations, read.durations)


def test_ta01_is_the_published_instance():
    first = taillard()[0]
    assert first.durations[0, :, 0].tolist() == [94, 66, 10, 53, 26, 15, 65, 82, 10, 27, 93, 92, 96, 70, 83]
    assert first.routes[0, :, 0].tolist() == [6, 12, 4, 7, 3, 2, 10, 11, 8, 14, 9, 13, 5, 0, 1]
    assert [played("jobshop/taillard", rule, 1).rows["makespan"][0] for rule in RULES] == [1462, 1491, 1438, 1433]


@st.composite
def shops(draw):
    """With revisits, ties and operations of no length."""
    jobs, machines = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    routes = [[draw(st.integers(0, machines - 1)) for _ in range(machines)] for _ in range(jobs)]
    return routes, [[draw(st.integers(int(k == 0), 4)) for k in range(machines)] for _ in range(jobs)]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(shops())
def test_any_small_shop_is_dispatched_as_defined(shop):
    lines = [" ".join(f"{m} {d}" for m, d in zip(*job, strict=True)) for job in zip(*shop, strict=True)]
    file = write("shop.txt", "\n".join([f"{len(lines)} {len(shop[0][0])}", *lines]))
    (instance,) = read_instances(Path(file))
    for rule in [*RULES, lambda seen: seen.noise()]:
        result = played("jobshop/taillard", rule, 1, file=file)
        assert checked_makespan(instance, pd.DataFrame(result.tables["schedule"])) == result.rows["makespan"][0]
        assert callable(rule) or result.rows["makespan"][0] == plain_dispatch(*shop, rule)


def test_waiting_can_beat_every_non_delay_schedule():
    file = write("shop.txt", "2 3\n1 10 0 1 2 1\n0 1 1 1 2 20\n")
    patient = played("jobshop/taillard", lambda seen: seen.work_left, 1, file=file).rows["makespan"][0]
    assert patient == 23 < min(played("jobshop/taillard", rule, 1, file=file).rows["makespan"][0] for rule in RULES)


@pytest.mark.parametrize("name", ["ta01", "ta20"])
def test_unmasked_actions_are_counted_and_leave_a_valid_schedule(name):
    env = rlapps.make("jobshop/taillard", instances=name)
    env.action_space.seed(0)
    instance = taillard()[int(name[2:]) - 1]
    for _ in range(100 if name == "ta01" else 20):
        (_, info), done = env.reset(), False
        while not done:
            action, mask = env.action_space.sample(), info["action_mask"]
            _, _, done, _, info = env.step(action)
            assert info["illegal_action"] == (not mask[action])
        assert checked_makespan(instance, pd.DataFrame(env.batch.tables(0)["schedule"])) == info["makespan"]


def test_all_four_forms_give_the_same_instance(data):
    folder = data / "jobshop"
    for file in ("taillard/tai015_15.txt", "standard/ta01.txt", "jsplib_commented/ta01"):
        first = read_instances(folder / file)[0]
        assert np.array_equal(first.routes, taillard()[0].routes) and first.best_known == 1231
    library = {instance.name: instance for instance in read_instances(folder / "orlib/jobshop1.txt")}
    assert len(library) == 82 and library["ft06"].best_known == 55 and library["abz7"].routes.shape == (20, 15, 1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff2 3\r\n0 3 1 2 2 2\r\n0 2 2 1 1 4",
        "Shop of 4 May 2026\n\n2;3;;;;\n0;3;1;2;2;2\n;;;;;\n0;2;2;1;1;4\n",
        "2\t3\n1 3.0 2 2 3 2 # machines from 1\n1 2 3 1 2 4\n",
        "2 3\n0 3 1 2\n2 2\n0 2 2 1\n1 4\n",
        "2 3\n3 2 2\n2 1 4\n1 2 3\n1 3 2\n",
        "Nb of jobs, Nb of Machines\n2 3 1 1 9 9\nTIMES\n3 2 2\n2 1 4\nmachines\n1 2 3\n1 3 2\n",
    ],
)
def test_files_as_people_save_them(text):
    (instance,) = read_instances(Path(write("shop.txt", text)))
    assert instance.routes[..., 0].tolist() == [[0, 1, 2], [0, 2, 1]]
    assert instance.durations[..., 0].tolist() == [[3, 2, 2], [2, 1, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: no instance"),
        (SHOP.replace(" 1 4", " 1 x"), "line 3: expected a whole number of 0 or more, not 'x'"),
        (SHOP.replace("0 3", "0 -3"), "line 2: .* not '-3'"),
        (SHOP.replace("0 3", "0 3.5"), "line 2: .* not '3.5'"),
        (SHOP.replace(" 2 2\n", " 2\n"), "line 2: job 1 should have 6 numbers"),
        (SHOP.replace("1 4", "7 4"), "line 3: machine 7 is not one of 0 to 2"),
        (SHOP.replace("2 3\n", "3 3\n"), "line 3: the file ends after 2 of 3 jobs"),
        (SHOP.replace("2 3\n", "1 3\n"), "line 3: the instance above has more lines"),
        (SHOP.replace("2 3\n", "3 3\n") + "0 1 1 1", "line 4: this job alone does not have 3 operations"),
        ("5000 5000\n", "line 1: an instance has from 1 to 1,000,000 operations"),
    ],
)
def test_a_broken_file_names_its_line(text, message):
    with pytest.raises(rlapps.InputError, match=f"shop.txt, {message}"):
        read_instances(Path(write("shop.txt", text)))


def test_a_name_alone_claims_no_best_known_value():
    assert np.isnan(played("jobshop/taillard", "spt", 1, file=write("ta01.txt", SHOP)).rows["gap"][0])
