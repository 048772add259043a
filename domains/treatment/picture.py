"""A patient's timeline: a strip for each measurement and each dose."""

import textwrap
from collections.abc import Mapping
from typing import Any

BANDS = {"glucose (mg/dL)": (70, 180), "haemoglobin (g/dL)": (11.5, 12.5)}
DOSES = ("efficacy", "dose", "basal", "bolus", "meal", "level", "antibiotic", "ventilation", "vasopressor", "treatment")


def timeline(axes: Any, tables: Mapping[str, Any]) -> None:
    (table,) = (table for name, table in tables.items() if name.startswith("timeline"))
    _strips(axes, {name: table[name] for name in table if name not in ("episode", "scenario", "policy", "seed")})


def live_timeline(axes: Any, simulator: Any, row: int) -> None:
    axes.set_position((0.27, 0.14, 0.69, 0.72))
    _strips(axes, simulator.timeline(row))


def _strips(axes: Any, columns: Mapping[str, Any]) -> None:
    axes.set_axis_off()
    clock, *names = columns or [""]
    dosed = [any(word in name for word in DOSES) for name in names]
    heights = [1 if dose else 2 for dose in dosed]
    top, unit = 1.0, 1 / (sum(heights) or 1)
    for name, dose, height in zip(names, dosed, heights, strict=True):
        top -= unit * height
        strip = axes.inset_axes((0, top, 1, unit * (height - 0.25)))
        strip.plot(
            columns[clock], columns[name], color="#D55E00" if dose else "#0072B2", linewidth=1.2, drawstyle="steps-post"
        )
        if name in BANDS:
            strip.axhspan(*BANDS[name], color="#009E73", alpha=0.15, linewidth=0)
        strip.set_ylabel(textwrap.fill(name, 17), rotation=0, ha="right", va="center", fontsize=8)
        strip.tick_params(labelsize=7, labelbottom=name == names[-1])
        strip.locator_params(axis="y", nbins=height + 1)
        strip.set_xlabel(clock if name == names[-1] else "")
