"""The dynamic job shop: jobs keep arriving, each with a due date, and machines may break down."""

import math

from rlapps import Domain, Metric

from ..picture import gantt, live_gantt
from ..settings import ShopSettings
from . import rules
from .model import DynamicShop
from .settings import DynamicSettings

DOMAIN = Domain(
    simulator=DynamicShop,
    settings=DynamicSettings,
    metrics=[
        Metric("tardiness", "lower", "time units a job"),
        Metric("flow_time", "lower", "time units"),
        Metric("late", "lower", "of jobs", share=True),
    ],
    rules={"fifo": rules.fifo, "edd": rules.edd, "spt": rules.spt, "winq": rules.winq, "covert": rules.covert},
    instances=ShopSettings.names,
    default_split=ShopSettings.default_split,
    notes=ShopSettings.notes,
    picture=gantt,
    frame=live_gantt,
    clip=lambda settings: (0, math.inf) if settings.file else (2000, 1000),
)
