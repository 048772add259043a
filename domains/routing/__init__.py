"""Routing: which of its candidate paths should each demand take through a network of limited links?"""

from rlapps import Domain, Metric, Solver

from . import relaxations, rules
from .dynamic import DynamicNetwork, DynamicSettings
from .picture import link_loads, live_loads
from .settings import RoutingSettings
from .simulator import Routing

MASKED_RULES = {"lb": rules.lb, "sap": rules.sap, "widest": rules.widest, "price": rules.price}
DOMAIN = Domain(
    simulator=Routing,
    settings=RoutingSettings,
    metrics=[Metric("demands", "higher", "carried"), Metric("utilisation", "higher", "of all capacity", share=True)],
    return_first=True,
    rules={"random": rules.random, "shortest": rules.shortest, **MASKED_RULES},
    solvers={
        "fluid": Solver(relaxations.fluid, bound=True, remark="is a relaxation that may split demands, not a policy"),
        "hindsight": Solver(relaxations.hindsight, bound=True),
    },
    instances=RoutingSettings.names,
    default_split=lambda settings: "test" if settings.demands else "train",
    notes=RoutingSettings.notes,
    picture=link_loads,
    frame=live_loads,
)
DYNAMIC = Domain(
    simulator=DynamicNetwork,
    settings=DynamicSettings,
    metrics=[
        Metric("blocking", "lower", "of demands", share=True),
        Metric("size_blocking", "lower", "of their size", share=True),
    ],
    rules=MASKED_RULES,
    notes=DynamicSettings.notes,
    picture=link_loads,
    frame=live_loads,
)
