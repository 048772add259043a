"""Dynamic channel allocation: which channel should each call in a cellular network get?"""

from rlapps import Domain, Metric

from . import rules
from .model import CellularNetwork
from .picture import blocking_map, live_map
from .settings import ChannelSettings

DOMAIN = Domain(
    simulator=CellularNetwork,
    settings=ChannelSettings,
    metrics=[
        Metric("blocking", "lower", "of calls", share=True),
        Metric("dropped", "lower", "of connected calls", share=True),
    ],
    rules={
        "random": rules.random,
        "fixed": rules.fixed,
        "bdcl": rules.bdcl,
        "maxavail": rules.maxavail,
        "scarcity": rules.scarcity,
    },
    notes=lambda settings: settings.grid.notes,
    picture=blocking_map,
    frame=live_map,
    clip=lambda settings: (settings.warm_up, settings.call_minutes),
)
