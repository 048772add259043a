"""Elevator groups, controlled in two ways: each car decides where to stop, or each call is assigned to a car."""

from dataclasses import replace

from rlapps import Domain, Metric

from . import rules
from .assignment import CallAssignment
from .picture import shafts, time_space_diagram
from .settings import AssignmentSettings, DownPeakSettings
from .stopping import StopOrContinue

STOP_OR_CONTINUE = Domain(
    simulator=StopOrContinue,
    settings=DownPeakSettings,
    metrics=[
        Metric("wait", "lower", "seconds"),
        Metric("squared_wait", "lower", "square seconds"),
        Metric("system_time", "lower", "seconds"),
        Metric("wait_p95", "lower", "seconds"),
        Metric("over_60s", "lower", "of passengers", share=True),
        Metric("floors_travelled", "lower", "floors"),
        Metric("stranded", "lower", "passengers"),
    ],
    rules={"sector": rules.sector, "lqf": rules.lqf, "huff": rules.huff, "esa-nq": rules.esa_nq, "esa": rules.esa},
    privileged={"esa": "how many people wait at each floor, since when, and where they are going"},
    named_only=["esa"],
    instances=lambda settings: list(settings.traffic.days) or None,
    default_split=lambda settings: "test" if settings.traffic.days else "train",
    notes=lambda settings: (
        ["In-sample: learners train on arrivals drawn from the pattern of the tested log."]
        * bool(settings.traffic.days)
    ),
    picture=time_space_diagram,
    frame=shafts,
    clip=lambda settings: (1200, 120),  # the first peak of the down-peak hour
)
ASSIGNMENT = replace(
    STOP_OR_CONTINUE,
    simulator=CallAssignment,
    settings=AssignmentSettings,
    rules={"nearest": rules.nearest, "eta": rules.eta, "etd": rules.etd},
    privileged={},
    named_only=[],
)
