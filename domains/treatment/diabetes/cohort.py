"""The patients: three of simglucose's (MIT licence), or a table in its form."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from rlapps import Array, InputError, read_table, record_type, setting, unknown

from ..patients import PatientSettings

NAMES = ("adolescent#001", "adult#001", "child#001")
BUILT_IN = {
    "BW": (68.706, 102.32, 34.5564818),
    "Gb": (149.02, 138.56, 141.20466),
    "Ib": (97.554, 100.25, 110.364808),
    "u2ss": (1.21697571, 1.23862441, 1.14220356),
    "kabs": (0.091043, 0.08906, 0.127494918),
    "kmax": (0.015865, 0.046122, 0.068714386),
    "kmin": (0.0083338, 0.0037927, 0.007997018),
    "b": (0.83072, 0.70391, 0.754915658),
    "d": (0.32294, 0.21057, 0.089529251),
    "f": (0.9, 0.9, 0.9),
    "Vg": (1.6818, 1.9152, 1.91942569),
    "Vi": (0.048153, 0.054906, 0.067013558),
    "Vm0": (5.92854753, 3.26673066, 3.65981019),
    "Vmx": (0.074667, 0.031319, 0.152308243),
    "Km0": (260.89, 253.52, 185.882073),
    "k1": (0.057252, 0.058138, 0.070852519),
    "k2": (0.067738, 0.087114, 0.128243663),
    "kp1": (11.5048231, 4.73140583, 4.16528284),
    "kp2": (0.023318, 0.00469, 0.002522654),
    "kp3": (0.023253, 0.01208, 0.008379266),
    "Fsnc": (1, 1, 1),
    "ke1": (0.0005, 0.0005, 0.0005),
    "ke2": (339, 339, 339),
    "p2u": (0.021344, 0.027802, 0.042802541),
    "ki": (0.0088838, 0.0046374, 0.010902381),
    "m1": (0.15221, 0.15446, 0.314270832),
    "m2": (0.259067826, 0.225027424, 0.154436596),
    "m4": (0.10362713, 0.0900109696, 0.0617746385),
    "m30": (0.228315, 0.23169, 0.471406248),
    "ka1": (0.0025, 0.0019, 0.0041),
    "ka2": (0.0115, 0.0078, 0.0243),
    "kd": (0.0185, 0.0152, 0.0131),
    "ksc": (0.056, 0.0766, 0.0684),
    "CR": (12, 10, 25),
    "CF": (15.0360283, 8.77310657, 42.7177301),
}
PATIENT = record_type(**dict.fromkeys(BUILT_IN, np.float64))
RATIOS = ("CR", "CF")  # grams of carbohydrate that a unit covers, and the mg/dL by which it lowers glucose
MOST_PATIENTS = 1000


class DiabetesSettings(PatientSettings):
    file: Path | None = setting(None, "A cohort, in the form of simglucose's vpatient_params.csv")
    ratios: Path | None = setting(None, "Their Name, CR and CF; by default the Quest.csv beside the file")
    patient: str = setting("", "One patient's name; by default episodes take the patients in turn")
    meals: Literal["random", "standard", "none"] = setting("random", "standard is 45, 70 and 80 g at 7, 12 and 18 h")
    dosing: Literal["relative", "absolute"] = setting("relative", "Multiples of the prescription, or U/h and U")
    minutes: int = setting(3, "Between decisions", "minutes", ge=1, le=15)
    days: int = setting(1, "An episode is cut short after this", "days", ge=1, le=100)
    start_glucose: float | None = setting(None, "The basal rate is set to hold this", "mg/dL", ge=70, le=200)
    noise: float = setting(1, "The sensor's error, where 1 is that of simglucose's Dexcom", ge=0, le=5)

    @model_validator(mode="before")
    @classmethod
    def _find_ratios(cls, values: dict[str, Any]) -> dict[str, Any]:
        if isinstance(file := values.get("file"), str | Path) and not values.get("ratios"):
            beside = sorted(Path(file).parent.glob("*[qQ]uest.csv"))
            return values | {"ratios": beside[0] if len(beside) == 1 else None}
        return values | ({"ratios": Path(values["ratios"]).absolute()} if values.get("ratios") else {})

    @property
    def horizon(self) -> int:
        return 1440 * self.days // self.minutes

    @cached_property
    def _everyone(self) -> tuple[list[str], Array, list[str]]:
        if self.file:
            return _read_cohort(self.file, self.ratios)
        return list(NAMES), np.array(list(zip(*BUILT_IN.values(), strict=True)), PATIENT), []

    @cached_property
    def cohort(self) -> tuple[Array, Array]:
        """Each patient's parameters and steady state."""
        names, patients, _ = self._everyone
        if self.patient and self.patient not in names:
            raise unknown("patient", self.patient, names)
        patients = patients[[names.index(self.patient)] if self.patient else slice(None)].copy()
        return patients, np.array([_settle(patient, self.start_glucose) for patient in patients])

    def notes(self) -> list[str]:
        return self._everyone[2]

    @cached_property
    def pid_gains(self) -> Array:
        from .rules import tune_pid

        return tune_pid(self)


def _read_cohort(path: Path, ratios: Path | None) -> tuple[list[str], Array, list[str]]:
    columns = dict.fromkeys(["Name", *BUILT_IN], ())
    table = read_table(path, columns, [name for name in columns if name not in RATIOS])
    if len(table) > MOST_PATIENTS:
        raise InputError(f"{path} has more than the limit of {MOST_PATIENTS:,} patients.")
    names, patients, notes = table.text("Name").tolist(), np.zeros(len(table), PATIENT), []
    for column in BUILT_IN:
        patients[column] = table.numbers(column, np.nan if column in RATIOS else None)
        table.refuse(patients[column] == 0, column, "must be above 0")
    if ratios and np.isnan(patients["CR"] + patients["CF"]).any():
        listed = read_table(ratios, dict.fromkeys(["Name", *RATIOS], ()), ["Name", *RATIOS])
        for column in RATIOS:
            known = dict(zip(listed.text("Name").str.lower(), listed.numbers(column, low=0.1), strict=True))
            found = [known.get(name.lower(), np.nan) for name in names]
            patients[column] = np.where(np.isnan(patients[column]), found, patients[column])
        notes.append(f"CR and CF come from {ratios.name}.")
    daily = patients["u2ss"] * patients["BW"] / 6000 * 1440 / 0.55  # the basal rate is about 55% of a day's insulin
    for column, constant in zip(RATIOS, (450, 550), strict=True):
        if (absent := np.isnan(patients[column])).any():
            patients[column][absent] = constant / daily[absent]
            notes.append(
                f"{absent.sum()} patients have no {column}, so it is taken as {constant} over their daily units."
            )
    return names, patients, notes


def _settle(p: Any, glucose: float | None) -> Array:
    """The steady state under the basal rate. For another `glucose`, the patient's basal rate is changed to hold it."""
    plasma, share = (glucose or p.Gb) * p.Vg, 1.0

    def tissue(share: float) -> float:
        made = max(p.kp1 - p.kp2 * plasma - p.kp3 * p.Ib * share, 0) - p.Fsnc - p.ke1 * max(plasma - p.ke2, 0)
        return max((p.k1 * plasma - made) / p.k2, 0)

    def gain(share: float) -> float:
        used = (p.Vm0 + p.Vmx * p.Ib * (share - 1)) * tissue(share) / (p.Km0 + tissue(share))
        return p.k1 * plasma - p.k2 * tissue(share) - used

    if glucose:
        from scipy.optimize import brentq  # only this setting needs it

        if gain(0) * gain(20) > 0:
            raise InputError(f"No basal rate holds every one of these patients at {glucose:g} mg/dL.")
        share = brentq(gain, 0, 20)
        p.u2ss *= share
    insulin, injected = p.Ib * share, p.u2ss / (p.ka1 + p.kd)
    liver = p.m2 * insulin * p.Vi / (p.m1 + p.m30)
    blood = [plasma, tissue(share), insulin * p.Vi, insulin - p.Ib, insulin, insulin, liver]
    return np.array([0, 0, 0, *blood, injected, injected * p.kd / p.ka2, plasma])
