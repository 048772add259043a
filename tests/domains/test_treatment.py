"""Against reference trajectories, published values and formulas; and the faults that users of other tools reported."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import exactly, played, trained
from hypothesis import given
from hypothesis import strategies as st
from rlapps_domains.treatment import anaemia, hiv, sepsis
from rlapps_domains.treatment.diabetes.simulator import risks

import rlapps


def test_hiv_follows_the_reference_trajectories(data):
    for name, rows in pd.read_csv(data / "treatment/hiv_reference.csv").groupby("schedule"):
        env, total, states = rlapps.make("treatment/hiv"), 0, []
        env.reset()
        for step in rows[:-1].itertuples():
            states.append(env.batch.body[0].copy())
            total += env.step(2 * (step.eps_rti > 0) + (step.eps_pi > 0))[1]
        assert total == pytest.approx(rows.reward[:-1].sum(), rel=1e-5), name
        assert np.array(states) == pytest.approx(rows.iloc[:-1, 2:8].to_numpy(), rel=1e-3, abs=1e-4), name


@pytest.mark.parametrize(
    "state",
    [(163572.75, 11944.94, 4.9954, 45.599, 63918.60, 23.544), (967838.67, 76.012, 620.518, 6.0918, 415.376, 353108.04)],
)
def test_hivs_stable_equilibria_hold(state):
    env = rlapps.make("treatment/hiv")
    env.reset()
    env.batch.body[0] = state
    for _ in range(100):
        env.step(0)
    assert env.batch.body[0] == pytest.approx(state, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "rule", "expected", "tolerance"),
    [
        ("hiv", "none", 3_432_807.3, 1),
        ("hiv", "full-dose", 6_677_898.3, 1),
        ("hiv", "cycles[on=20,off=20]", 3_516_149.4, 5),
        ("chemo", "none", -163.16, 0.01),
        ("chemo", "full-dose[dose=0.5]", 64.88, 0.01),
        ("chemo", "cycles[on=10,off=140]", -150.62, 0.01),
        ("chemo", "cycles", 400.66, 0.01),
    ],
)
def test_reference_returns(name, rule, expected, tolerance):
    assert played(f"treatment/{name}", rule, 1).rows["return"][0] == pytest.approx(expected, abs=tolerance)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 30)), min_size=1, max_size=12), st.integers(0, 1000))
def test_hiv_stays_finite_and_positive_when_the_virus_rebounds(blocks, seed):
    env = rlapps.make("treatment/hiv", variability=1, horizon=400)
    env.reset(seed=seed)
    for action, length in blocks:
        for _ in range(length):
            env.step(action)
    assert (env.batch.body > -1e-9).all()


def test_chemo_follows_the_reference_trajectories(data):
    for _, rows in pd.read_csv(data / "treatment/chemo_ahn_reference.csv").groupby("schedule"):
        env = rlapps.make("treatment/chemo", levels=0)
        env.reset()
        for step in rows.dropna().itertuples():
            assert env.batch.body[0] == pytest.approx([step.N, step.T, step.I, step.B], abs=1e-4)
            assert env.step([step.dose])[2] == step.terminated


REFERENCE_DAY = {"meals": "standard", "noise": 0, "minutes": 1, "dosing": "absolute"}


def test_all_thirty_diabetes_patients_follow_simglucose(data):
    file, reference = data / "treatment/t1d_vpatient_params.csv", pd.read_csv(data / "treatment/t1d_reference.csv")
    envs = rlapps.make_vec("treatment/diabetes", 30, file=file, **REFERENCE_DAY)
    seen, glucose = envs.reset(seed=0)[0], []
    for _ in range(1440):
        glucose.append(envs.batch.body[:, [3, 12]] / envs.batch.patients["Vg"][:, None])
        seen, *_, info = envs.step(np.column_stack([seen[:, 9], seen[:, 4] / seen[:, 10]]))
    expected = reference[reference.minute < 1440][["plasma_mg_dl", "subcut_mg_dl"]].to_numpy().reshape(30, -1, 2)
    assert np.abs(np.array(glucose)[::5].swapaxes(0, 1) - expected).max() < 0.5
    summary = pd.read_csv(data / "treatment/t1d_reference_summary.csv")
    assert 100 * info["time_in_range"] == pytest.approx(summary.tir_pct, abs=0.3)
    assert info["hbgi"] == pytest.approx(summary.hbgi, abs=0.02) and info["lbgi"] == pytest.approx(
        summary.lbgi, abs=0.02
    )


def test_the_built_in_patients_are_the_cohorts_and_the_default_step_is_as_good(data):
    summary = pd.read_csv(data / "treatment/t1d_reference_summary.csv").iloc[::10]
    rows = played("treatment/diabetes", "basal-bolus[correction=false]", 3, meals="standard", noise=0).rows
    assert 100 * rows["time_in_range"] == pytest.approx(summary.tir_pct, abs=0.5)


def test_a_cohort_without_ratios_gets_stated_estimates(data):
    pd.read_csv(data / "treatment/t1d_vpatient_params.csv").to_csv("cohort.csv", sep=";", decimal=",", index=False)
    results = rlapps.evaluate("treatment/diabetes", "basal-bolus", settings={"file": "cohort.csv"}, episodes=30)
    page = (results.folder / "report.html").read_text()
    assert "30 patients have no CR" in page and page.count("not medical advice") == 1
    assert (
        page.index("severe_hypoglycaemia") < page.index("below_70") and results.record.scenarios[0].policies[0].picture
    )
    assert results.episodes.time_in_range.mean() > 0.7


def test_risks_are_averaged_over_all_readings():
    readings = [122, 155, 144, 120, 200, 350, 456, 131, 70, 555]
    assert np.mean([risks(float(g)) for g in readings], axis=0) == pytest.approx([0.775521, 22.439171], abs=1e-5)


@pytest.mark.parametrize("minutes", [1, 3, 5])
def test_logged_meals_and_insulin_add_up_at_any_step(minutes):
    found = played("treatment/diabetes", "basal-bolus[correction=false]", 1, **REFERENCE_DAY | {"minutes": minutes})
    timeline = found.tables["timeline-diabetes"]
    assert timeline["meal (g)"].sum() == 195 and timeline["bolus (U)"].sum() == pytest.approx(195 / 12)
    assert found.rows["insulin"][0] == pytest.approx(195 / 12 + 24 * 0.836135)


def test_a_chosen_starting_glucose_stays_flat_and_the_basal_rate_is_a_fair_part_of_the_range():
    found = played("treatment/diabetes", "basal", 3, start_glucose=120, meals="none", noise=0)
    assert found.tables["timeline-diabetes"]["glucose (mg/dL)"] == pytest.approx(120, abs=0.05)
    for dosing, basal in (("relative", 1), ("absolute", 0.836)):
        assert basal / rlapps.make("treatment/diabetes", dosing=dosing).action_space.high[0] > 0.1


def test_a_failure_counts_for_the_rest_of_the_day():
    rows = played("treatment/diabetes", lambda seen: [6, 3], 3, dosing="absolute").rows
    assert (rows["steps"] < 200).all() and (rows["below_70"] > 0.7).all() and rows["severe_hypoglycaemia"].all()


def test_the_healthy_volunteer_responds_to_epoetin_as_published():
    env = rlapps.make("treatment/anaemia", renal=False, variability=0, noise=0, weeks=1, doses=[0, 7800])
    levels = [env.reset()[0][0], env.step(0)[0][0], *(env.step(1)[0][0] for _ in range(4))]
    assert levels == pytest.approx([14.029, 14.029, 14.399, 14.999, 15.554, 16.042], abs=0.002)


def test_a_renal_patient_is_steady_untreated_and_titration_holds_most_in_range():
    levels = played("treatment/anaemia", "none", 5).tables["timeline-anaemia"]["haemoglobin (g/dL)"].reshape(5, -1)
    assert np.ptp(levels, axis=1).max() < 1e-3 and levels.max() < anaemia.LOW - 1
    assert played("treatment/anaemia", "titration", 50).rows["time_in_range"].mean() > 0.8


@pytest.mark.parametrize(
    ("name", "policy", "expected"),
    [
        ("sepsis", "random", -0.71834),
        ("sepsis", "none", -0.75891),
        ("sepsis", lambda seen: sepsis.ANTIBIOTIC, -0.39322),
        ("sepsis", "value-iteration", 0.57996),
        ("icu-sepsis", "random", 0.780071),
        ("icu-sepsis", "clinicians", 0.781845),
        ("icu-sepsis", "none", 0.782439),
        ("icu-sepsis", "value-iteration", 0.875142),
        ("smart", "random", 0),
        ("smart", "closed-form", 1.012458),
        ("smart", "value-iteration", 1.012458),
    ],
)
def test_exact_values(name, policy, expected):
    policy = trained(f"treatment/{name}", policy, 1)[0] if policy == "value-iteration" else policy
    assert exactly(f"treatment/{name}", policy) == pytest.approx(expected, abs=1e-5)


def test_icu_sepsis_reads_the_sparse_file_and_refuses_another(data):
    value = exactly("treatment/icu-sepsis", "clinicians", file=data / "treatment/icu_sepsis_mdp.npz")
    assert value == pytest.approx(0.781845, abs=1e-5)
    Path("other.npz").write_text("no")
    with pytest.raises(rlapps.InputError, match="is not ICU-Sepsis"):
        rlapps.make("treatment/icu-sepsis", file="other.npz")


def test_untreated_glucose_drifts_both_ways():
    chances = sepsis._vitals(diabetic=0, before=0, action=0).reshape(18, 5, 18, 5)[0, 2].sum(0)
    assert chances == pytest.approx([0, 0.1, 0.8, 0.1, 0])


def test_the_confounded_view_hides_what_the_clinicians_act_on():
    full, hidden = (played("treatment/sepsis", "clinicians", 200, view=view).rows for view in ("full", "confounded"))
    assert full["return"].tolist() == hidden["return"].tolist()
    batch = rlapps.make("treatment/sepsis", view="confounded").batch
    assert np.prod(batch.spaces.levels) == 144 and batch.model is None


@pytest.mark.parametrize("name", ["hiv", "chemo", "diabetes", "anaemia", "sepsis", "icu-sepsis", "smart"])
def test_a_missing_measurement_is_flagged_and_the_last_one_stands(name):
    envs = rlapps.make_vec(f"treatment/{name}", 500, missing=0.3, noise=0.2)
    before, fields = envs.reset(seed=0)[0], envs.spaces.context
    after, _, ended, *_ = envs.step(envs.spaces.blank_actions(500))
    for flag in (field for field in fields if field.endswith("_measured")):
        absent, column = after[:, fields.index(flag)] == 0, fields.index(flag.removesuffix("_measured"))
        assert 0.22 < absent[~ended].mean() < 0.38 and (after[absent, column] == before[absent, column]).all()


def test_patients_differ_and_noise_touches_only_what_is_seen():
    assert len(set(played("treatment/hiv", "none", 4, variability=0.2).rows["return"])) == 4
    env = rlapps.make("treatment/hiv", noise=0.3)
    assert np.abs(env.reset(seed=0)[0][:6] - np.log10(hiv.START)).max() > 0.05 and env.step(0)[1] == pytest.approx(
        17608.1
    )
