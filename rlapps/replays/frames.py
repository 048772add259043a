"""Pictures of a running episode, for `render` and `watch`."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..domain import Domain
from ..simulators.batch import Batch
from ..simulators.gym_env import GymBatch
from ..simulators.spaces import Array

STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9}
MOST_BARS = 24


def frame(domain: Domain, batch: Batch, row: int, title: str = "") -> Array:
    """(height, width, 3) bytes, always of the same size."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(6, 3.6), dpi=90)
        axes = figure.add_axes((0.14, 0.14, 0.82, 0.72))
        figure.suptitle(title, fontsize=10)
        if domain.frame:
            domain.frame(axes, batch.simulator(row), row)
        elif isinstance(batch, GymBatch) and batch.envs[row].render_mode == "rgb_array":
            axes.imshow(np.asarray(batch.envs[row].render()))
            axes.set_axis_off()
        else:
            _observation_bars(axes, batch, row)
        (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _observation_bars(axes: Any, batch: Batch, row: int) -> None:
    """For a domain with no picture of its own: what the policy sees."""
    spaces, (context, candidates, mask) = batch.spaces, batch.observation.take(row)
    names = list(spaces.context) or [str(index) for index in range(spaces.width)]
    values = list(context[: len(names)])
    for choice in np.flatnonzero(mask)[:MOST_BARS] if spaces.columns else ():
        names += [f"{column} {choice}" for column in spaces.columns]
        values += list(candidates[choice])
    axes.set_position((0.25, 0.14, 0.7, 0.72))
    axes.barh(names[:MOST_BARS], values[:MOST_BARS], color="#0072B2")
    axes.invert_yaxis()
    axes.tick_params(labelsize=7)
    axes.set_xlabel("The observation")
