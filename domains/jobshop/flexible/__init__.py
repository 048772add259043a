"""The flexible job shop: each operation may run on several machines, at different speeds."""

from dataclasses import replace

from .. import DOMAIN as CLASSIC
from . import rules
from .simulator import FlexibleSettings, FlexibleShop

DOMAIN = replace(
    CLASSIC,
    simulator=FlexibleShop,
    settings=FlexibleSettings,
    rules={"random": rules.random, "spt": rules.spt, "mwkr": rules.mwkr, "balanced": rules.balanced},
)
