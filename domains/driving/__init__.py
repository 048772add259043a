"""Driving among simulated traffic: a highway, a merge, an intersection, a roundabout and a car park."""

from rlapps import Domain, Metric

from . import platoon, rules
from .parking import CarPark, ParkingSettings
from .parking_control import ilqr
from .picture import birds_eye, car_park
from .settings import DrivingSettings
from .simulator import Driving

METRICS = [
    Metric("crashed", "lower", "of episodes", share=True, failure=True),
    Metric("success", "higher", "of episodes", share=True),
    Metric("speed", "higher", "m/s"),
    Metric("lane_changes", "lower"),
    Metric("jerk", "lower", "m/s³"),
]
DOMAIN = Domain(
    simulator=Driving,
    settings=DrivingSettings,
    metrics=METRICS,
    return_first=True,
    rules={
        "idle": rules.idle,
        "slower": rules.slower,
        "idm-mobil": rules.idm_mobil,
        "lqr": rules.lqr,
        "ttc": rules.ttc,
    },
    # The others read the simulator so that they work under any observation, but only for what a learner can see.
    privileged={
        "idm-mobil": "every vehicle, also those behind it and beyond the observed rows",
        "ttc": "",
        "lqr": "",
        "slower": "",
    },
    named_only=["lqr"],
    instances=lambda settings: (
        [f"{settings.file.stem}-{n + 1}" for n in range(len(settings.starts))] if settings.file else None
    ),
    default_split=lambda settings: "test" if settings.file else "train",
    notes=lambda settings: (
        ["The rule ttc sees the nearest vehicles exactly, which this observation does not show."]
        * ("kinematics" not in settings.observation)
    ),
    frame=birds_eye,
)
PLATOON = Domain(
    simulator=platoon.Platoon,
    settings=platoon.PlatoonSettings,
    metrics=[Metric("crashed", "lower", "of cars", share=True, failure=True), METRICS[2]],
    return_first=True,
    rules={"idle": rules.idle, "slower": platoon.slower, "ttc": platoon.ttc},
    privileged={"ttc": ""},
    frame=birds_eye,
)
PARKING = Domain(
    simulator=CarPark,
    settings=ParkingSettings,
    metrics=[METRICS[1], METRICS[0], Metric("time", "lower", "seconds"), METRICS[4]],
    return_first=True,
    rules={"idle": rules.idle, "ilqr": ilqr},
    frame=car_park,
)
