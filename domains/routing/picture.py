"""A map of link loads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlapps import Kernel


def link_loads(axes: Any, tables: Mapping[str, Any]) -> None:
    from matplotlib.collections import LineCollection  # only reports need it

    links = tables["links"]
    ends = np.column_stack([links[name] for name in ("x1", "y1", "x2", "y2")]).reshape(-1, 2, 2)
    thin = min(1, 8 / len(ends) ** 0.5)
    lines = LineCollection(
        list(ends), array=100 * links["used"] / links["capacity"], cmap="viridis", clim=(0, 100), linewidths=4 * thin
    )
    axes.add_collection(lines)
    axes.scatter(*ends.reshape(-1, 2).T, s=30 * thin**2, color="black", zorder=3)
    axes.set_axis_off()
    axes.figure.colorbar(lines, ax=axes, label="Capacity in use (%)")


def live_loads(axes: Any, simulator: Any, row: int) -> None:
    link_loads(axes, simulator.tables(row) if isinstance(simulator, Kernel) else simulator.tables())
