"""A map of where calls are blocked."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def blocking_map(axes: Any, tables: Mapping[str, Any]) -> None:
    from matplotlib.collections import PolyCollection  # only reports need it
    from matplotlib.colors import PowerNorm
    from scipy.spatial import KDTree

    cells = tables["cells"]
    centres = cells[["x", "y"]].to_numpy()
    # Cells from a file lie anywhere, so their size follows the usual gap between them.
    gap = np.median(KDTree(centres).query(centres, k=[2])[0]) if len(centres) > 1 else 1
    angles = np.radians(np.arange(30, 390, 60))
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * (gap or 1) / np.sqrt(3)
    blocking = 100 * cells.blocked / cells.offered.clip(lower=1)
    hexagons = PolyCollection(centres[:, None] + corners, array=blocking, cmap="viridis", edgecolors="white")
    hexagons.set_norm(PowerNorm(0.5, 0, 100))  # one scale for all maps, finest where blocking is low
    axes.add_collection(hexagons)
    axes.autoscale()
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.figure.colorbar(hexagons, ax=axes, label="Calls blocked in each cell (%)")
