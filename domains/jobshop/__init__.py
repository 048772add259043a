"""Job-shop scheduling: which job should each free machine take next? The subpackages are its variants."""

from rlapps import Domain

from . import rules
from .picture import gantt, live_gantt
from .settings import JobShopSettings, ShopSettings
from .simulator import JobShop
from .solvers import SOLVERS
from .static import METRICS

DOMAIN = Domain(
    simulator=JobShop,
    settings=JobShopSettings,
    metrics=METRICS,
    rules={
        "random": rules.random,
        "spt": rules.spt,
        "mwkr": rules.mwkr,
        "mopnr": rules.mopnr,
        "fdd-mwkr": rules.fdd_mwkr,
    },
    solvers=SOLVERS,
    known_ahead=True,
    instances=ShopSettings.names,
    default_split=ShopSettings.default_split,
    notes=ShopSettings.notes,
    picture=gantt,
    frame=live_gantt,
)
