"""Treatment regimes: which dose should this patient get now? These are research models, not medical advice."""

from collections.abc import Callable
from functools import partial

from rlapps import Domain, Fields, Metric, batched

from . import anaemia, chemo, hiv, icu_sepsis, sepsis, smart
from .diabetes import rules as pump
from .diabetes.cohort import DiabetesSettings
from .diabetes.simulator import Diabetes
from .picture import live_timeline, timeline


@batched
def none(seen: Fields) -> int:
    """No treatment."""
    return 0


@batched
def full_dose(seen: Fields) -> int:
    """The most of every treatment, throughout."""
    return seen.action_mask.shape[1] - 1


Treatment: Callable[..., Domain] = partial(
    Domain, notice="These are research models, not medical advice.", picture=timeline, frame=live_timeline
)
EXTREMES = {"none": none, "full-dose": full_dose}
DIED = Metric("died", "lower", share=True, failure=True)
HIV = Treatment(
    hiv.Hiv,
    hiv.HivSettings,
    [
        Metric("viral_load", "lower", "log10 copies/mL"),
        Metric("drug_burden", "lower", "of both drugs throughout", share=True),
        Metric("aids", "lower", share=True, failure=True),
    ],
    EXTREMES | {"cycles": hiv.cycles, "titration": hiv.titration},
    return_first=True,
)
CHEMO = Treatment(
    chemo.Chemo,
    chemo.ChemoSettings,
    [
        Metric("final_tumour", "lower", "of its first size", share=True),
        Metric("total_dose", "lower", "full days"),
        DIED,
    ],
    {"none": none, "full-dose": chemo.full_dose, "cycles": chemo.cycles, "titration": chemo.titration},
    physics=chemo.physics,
    return_first=True,
)
DIABETES = Treatment(
    Diabetes,
    DiabetesSettings,
    [
        Metric("time_in_range", "higher", share=True),
        *(Metric(name, "lower", "of the time", share=True) for name in ("below_70", "below_54", "above_250")),
        Metric("lbgi", "lower"),
        Metric("hbgi", "lower"),
        Metric("insulin", "lower", "U a day"),
        Metric("severe_hypoglycaemia", "lower", "of patients", share=True, failure=True),
    ],
    {"pid": pump.pid, "basal-bolus": pump.basal_bolus, "basal": pump.basal_only},
    privileged={"pid": "which patient it is, as it was tuned on simulated days of each"},
    notes=DiabetesSettings.notes,
)
ANAEMIA = Treatment(
    anaemia.Anaemia,
    anaemia.AnaemiaSettings,
    [
        Metric("time_in_range", "higher", share=True),
        Metric("epoetin", "lower", "IU a week"),
        Metric("overshoot", "lower", "of patients", share=True, failure=True),
    ],
    EXTREMES | {"titration": anaemia.titration},
    notes=lambda settings: (
        ["The renal patient is our own adaptation, and no outside data has checked it."] * settings.renal
    ),
)
SEPSIS = Treatment(
    sepsis.Sepsis,
    sepsis.SepsisSettings,
    [DIED, Metric("discharged", "higher", share=True), Metric("treatments", "lower", "at a time")],
    EXTREMES | {"clinicians": sepsis.clinicians, "titration": sepsis.titration},
    privileged={"clinicians": "the model, and the true state"},
    return_first=True,
)
ICU_SEPSIS = Treatment(
    icu_sepsis.IcuSepsis,
    icu_sepsis.IcuSettings,
    [DIED, Metric("dose", "lower", "of the highest levels", share=True)],
    EXTREMES | {"clinicians": icu_sepsis.clinicians},
    return_first=True,
)
SMART = Treatment(
    smart.Smart,
    smart.SmartSettings,
    [Metric("treatments", "lower", "of the second kind")],
    EXTREMES | {"closed-form": smart.closed_form},
    privileged={"closed-form": "the model"},
    return_first=True,
)
