"""Maps of the cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlapps import Array

from .spectrum import USERS


def _cells(axes: Any, centres: Array, values: Any, most: float, label: str) -> None:
    from matplotlib.collections import PolyCollection  # only reports need it
    from matplotlib.colors import PowerNorm
    from scipy.spatial import KDTree

    # Cells from a file lie anywhere, so their size follows the usual gap between them.
    gap = np.median(KDTree(centres).query(centres, k=[2])[0]) if len(centres) > 1 else 1
    angles = np.radians(np.arange(30, 390, 60))
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * (gap or 1) / np.sqrt(3)
    hexagons = PolyCollection(centres[:, None] + corners, array=values, cmap="viridis", edgecolors="white")
    hexagons.set_norm(PowerNorm(0.5, 0, most))  # one scale for all maps, finest for low values
    axes.add_collection(hexagons)
    axes.autoscale()
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.figure.colorbar(hexagons, ax=axes, label=label)


def blocking_map(axes: Any, tables: Mapping[str, Any]) -> None:
    cells = tables["cells"]
    blocking = 100 * cells.blocked / cells.offered.clip(lower=1)
    _cells(axes, cells[["x", "y"]].to_numpy(), blocking, 100, "Calls blocked in each cell (%)")


def live_map(axes: Any, network: Any, row: int) -> None:
    usable = network.network[0][USERS, :, -1]
    _cells(
        axes, network.settings.grid.places, usable, network.settings.channels, "Channels that a cell could still use"
    )
