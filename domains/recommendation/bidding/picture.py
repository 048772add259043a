"""The spend curve."""

from collections.abc import Mapping
from typing import Any


def spend_curve(axes: Any, tables: Mapping[str, Any]) -> None:
    spend = tables["spend"]
    axes.plot([0, 100], [0, 100], color="0.7", linestyle="--", linewidth=1, label="even in time")
    axes.plot(100 * spend["time"], 100 * spend["spent"], color="#0072B2", label="spent")
    axes.set(xlabel="Time (% of the episode)", ylabel="Budget spent (%)")
    axes.legend(frameon=False)


def live_spend(axes: Any, bidding: Any, row: int) -> None:
    spend_curve(axes, {"spend": bidding.spend_curve(row)})
