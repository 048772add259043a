"""Flexible, dynamic and repaired shops, planners' tables and the solvers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import cli, example, played, trained, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rlapps_domains.jobshop.readers import read_instances
from rlapps_domains.jobshop.solvers import lower_bound
from schedules import checked_makespan

import rlapps

STATIC = ["jobshop/taillard", "jobshop/flexible", "jobshop/repair"]
PLAN = """job,machine,duration,release,due,weight
gear,lathe,2.5,0,20,
axle,mill,3,1,5,4
axle,lathe,2,,,
shaft,lathe,1,0,30,
shaft,mill,2,,,
shaft,lathe,4,,,
shaft,drill,1,,,
"""


def schedule(scenario, policy="random", **settings):
    result = played(scenario, policy, 1, **settings)
    return pd.DataFrame(result.tables["schedule"]), {name: values[0] for name, values in result.rows.items()}


def test_the_flexible_rule_gives_the_reference_makespans(data):
    result = played("jobshop/flexible", "mwkr", 10, file=data / "jobshop/fjs")
    assert result.rows["makespan"].tolist() == [49, 36, 204, 76, 189, 83, 207, 523, 320, 258]
    assert result.rows["gap"].mean() == pytest.approx(0.23, abs=0.001)
    instances = read_instances(data / "jobshop/fjs")
    for number, own in pd.DataFrame(result.tables["schedule"]).groupby("episode"):
        assert checked_makespan(instances[number], own) == result.rows["makespan"][number]
    (from_zero,) = read_instances(data / "jobshop/fjs_zero_based/mk01.txt")
    assert np.array_equal(from_zero.routes, instances[0].routes) and from_zero.best_known == 40


def test_the_shipped_policies_reach_their_gaps(data):
    assert played("jobshop/taillard", "pretrained", 80).rows["gap"].mean() < 0.095
    assert played("jobshop/flexible", "pretrained", 10, file=data / "jobshop/fjs").rows["gap"].mean() < 0.12


@pytest.mark.parametrize("solver", ["tabu[iterations=3000]", "best[iterations=3000]", "cp-sat[workers=1]"])
def test_solvers_find_the_known_optima(data, solver):
    for scenario, file, optimum in [(STATIC[0], "standard/ft06.txt", 55), (STATIC[1], "fjs/mk01.fjs", 40)]:
        table, row = schedule(scenario, solver, file=data / "jobshop" / file)
        assert checked_makespan(read_instances(data / "jobshop" / file)[0], table) == row["makespan"] == optimum
        assert row["gap"] == 0


def test_cp_sat_out_of_time_keeps_the_rules_schedule():
    assert schedule(STATIC[0], "cp-sat[seconds=0.01]", instances="ta71")[1]["makespan"] == 5852


def test_our_lower_bound_is_never_above_a_known_schedule(data):
    for instance in (*read_instances(data / "jobshop/standard"), *read_instances(data / "jobshop/fjs")):
        assert 0.5 * instance.best_known < lower_bound(instance) <= instance.best_known


@st.composite
def flexible_shops(draw):
    """Jobs of unequal length, with revisits and operations of no length."""
    machines = draw(st.integers(1, 3))
    options = st.dictionaries(st.integers(1, machines), st.integers(0, 5), min_size=1, max_size=draw(st.integers(1, 2)))
    jobs = draw(st.lists(st.lists(options, min_size=1, max_size=4), min_size=1, max_size=4))
    lines = [[len(job), *(n for own in job for n in (len(own), *np.ravel(list(own.items()))))] for job in jobs]
    return "\n".join(" ".join(map(str, line)) for line in [[len(jobs), machines], *lines])


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(flexible_shops())
def test_every_method_gives_a_valid_schedule_and_none_beats_the_optimum(text):
    (instance,) = read_instances(Path(file := write("shop.fjs", text)))
    runs = [(STATIC[1], policy) for policy in ("cp-sat[workers=1]", "random", "balanced", "tabu[iterations=200]")]
    runs += [] if instance.flexible else [(STATIC[0], "mopnr"), (STATIC[2], "random"), ("jobshop/dynamic", "fifo")]
    makespans = [checked_makespan(instance, schedule(*run, file=file)[0]) for run in runs]
    assert lower_bound(instance) <= makespans[0] == min(makespans)


def test_the_best_of_several_samples_repeats_and_is_never_worse():
    for policy in ("mwkr", "pretrained"):
        alone, best, again = (
            played(STATIC[0], name, 3).rows["makespan"] for name in (policy, *[f"{policy}[best_of=16]"] * 2)
        )
        assert (best <= alone).all() and best.sum() < alone.sum() and (best == again).all()
    with pytest.raises(rlapps.InputError, match="hindsight"):
        played("jobshop/dynamic", "random[best_of=4]")


def test_repair_starts_from_the_rule_and_pays_for_each_improvement():
    first, repaired = played(STATIC[0], "fdd-mwkr", 5).rows, played(STATIC[2], "tabu-move", 5).rows
    assert repaired["gap"].mean() < first["gap"].mean() - 0.05
    assert repaired["return"] * 50 == pytest.approx(first["makespan"] - repaired["makespan"], rel=0.15)


def test_a_learner_repairs_better_than_steepest_descent():
    small = {"jobs": 10, "machines": 10, "moves": 60}
    policy = trained(STATIC[2], "es", 200_000, **small)[0]
    ours, rule = (played(STATIC[2], one, 20, **small).rows["gap"].mean() for one in (policy, "steepest"))
    assert ours < rule - 0.005


def test_a_planners_table_comes_back_in_its_own_names():
    write("plan.csv", PLAN.replace("gear", "=gear"))
    printed = cli(
        "evaluate", STATIC[0], "--set", "file=plan.csv", "-p", "mwkr", "-p", "tabu[seconds=0.1]", "--out", "run"
    ).stdout
    results = rlapps.load_results("run")
    table = results.table("schedule").query("policy != 'mwkr'").set_index(["job", "operation"])
    assert table.machine["shaft"].tolist() == ["lathe", "mill", "lathe", "drill"] and table.start["axle", 0] >= 1
    assert table.end["=gear", 0] - table.start["=gear", 0] == 2.5 and table.end.max() == 9.5
    assert "'=gear" in Path("run/tables/schedule.csv").read_text() and len(results.pictures) == 2
    assert "CPU an episode" in printed and "do not repeat exactly" in printed


@pytest.mark.parametrize("scenario", [*STATIC, "jobshop/dynamic"])
def test_a_job_waits_for_its_release_and_is_late_by_the_rest(scenario):
    table, row = schedule(scenario, file=write("plan.csv", "job,machine,duration,release,due\nA,M,5,10,12"))
    assert (table.start[0], row["tardiness"]) == (10, 3)


def test_weights_and_down_time_on_jobs_of_unequal_length():
    table, row = schedule("jobshop/dynamic", "edd", file=write("plan.csv", PLAN), downtime="mill:2-6")
    assert table.groupby("job").size().to_dict() == {"gear": 1, "axle": 2, "shaft": 4}
    assert table.query("job == 'axle'").end.tolist() == [8, 10]
    assert row["tardiness"] == pytest.approx(4 * 5 / 3) and row["return"] == pytest.approx(-20)


def test_an_interrupted_operation_resumes():
    assert (
        schedule("jobshop/dynamic", file=write("plan.csv", "job,machine,duration\nA,M,10"), downtime="m:4-7")[0].end[0]
        == 13
    )


@pytest.mark.parametrize(
    "text",
    [
        "Week 12\n\nJob;Machine;Duration (h);Note\nA;x;1,5;rush\n;;;\nA;y;2;\nB;y;1.000;\n",
        '\ufeffDURATION\tjob\tMACHINE\r\n1.5\tA\tx\r\n2\ta\tY\r\n"1,000"\tB\ty\r\n',
        "job,step,machine,duration\nA,20,y,2\nA,10,x,1.5\njob,step,machine,duration\nB,10,y,1e3\n",
        "job;machine;duration;due\nA;x;1,5;2.000\nA;y;2;\nB;y;1 000;\nTotal;;1003,5;\n",
        "job machine duration\nA  x  1.5\nA  y  2\nB  y  1000\n",
    ],
)
def test_tables_as_people_save_them(text):
    table = schedule(STATIC[0], "spt", file=write("plan.txt", text))[0]
    assert list(zip(table.job, table.machine.str.lower(), table.end - table.start, strict=True)) == [
        ("A", "x", 1.5),
        ("A", "y", 2),
        ("B", "y", 1000),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "job,machine\nA,x", "line 1: the header has no column 'duration'"),
        ("a.csv", "job,machine,duration\nA,x,1\n\nA,y,soon", "line 4: duration must be a number, not 'soon'"),
        ("a.csv", "job,machine,duration\nA,,1", "line 2: machine is empty"),
        ("a.csv", "job,machine,duration\nA,x,1,5", "line 2: the row has more cells"),
        ("a.csv", "job;machine;duration\nA;x;1,500", "line 2: .* decimal comma or a thousands mark"),
        ("a.csv", "job,machine,duration,due\nA,x,1,4\nA,y,1,5", "line 3: due must be the same on all"),
        ("a.csv", "job,machine,duration,due\nA,x,1,2027-01-05", "line 2: due must be a number in the unit"),
        ("a.fjs", "1 2\n2 1 1 3 2 1 4", "line 2: a job's line should hold its number of operations"),
        ("a.fjs", "1 2\n1 2 1 3 2 4", "Use jobshop/flexible"),
    ],
)
def test_a_broken_table_names_its_cause(name, text, message):
    with pytest.raises(rlapps.InputError, match=message):
        schedule(STATIC[0], file=write(name, text))


@pytest.mark.parametrize("text", ["2 2\n0 3\n1 2 0 1 1 4\n", "2 2\n0 3 -1 -1\n1 2 0 1 1 4 -1 -1\n"])
def test_the_standard_form_takes_unequal_jobs(text):
    assert read_instances(Path(write("shop.txt", text)))[0].routes[..., 0].tolist() == [[0, -1, -1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("rule", "flow_time", "tardiness"),
    [
        ("fifo", (1063, 25), (187, 18)),
        ("edd", (969, 17), (94, 11)),
        ("spt", (740, 12), (82, 7)),
        ("winq", (714, 10), (48, 5)),
    ],
)
def test_the_dynamic_shop_agrees_with_a_separate_simulator(rule, flow_time, tardiness):
    rows = played("jobshop/dynamic", rule, 10).rows
    for values, (mean, error) in ((rows["flow_time"], flow_time), (rows["tardiness"], tardiness)):
        assert values.mean() == pytest.approx(mean, abs=2.5 * np.sqrt(2) * error)


def test_exponential_durations_agree_with_jacksons_theorem():
    rows = played("jobshop/dynamic", "fifo", 10, durations="exponential", machines=3, utilisation=0.6).rows
    assert rows["flow_time"].mean() == pytest.approx(3 * 25 / 0.4, rel=0.05)


def test_the_example_with_breakdowns_has_the_stated_availability():
    result = played(example("breakdowns.toml"), "spt", 1)
    stops = pd.DataFrame(result.tables["downtime"])
    assert (stops.end - stops.start).sum() / stops.groupby("machine").end.max().sum() == pytest.approx(
        50 / 1050, rel=0.15
    )
