"""A Gantt chart."""

from collections.abc import Mapping
from typing import Any

MOST_NAMES = 25  # more would overlap


def gantt(axes: Any, tables: Mapping[str, Any]) -> None:
    from matplotlib import colormaps  # only reports need it

    schedule = tables["schedule"]
    lanes, machines = schedule.machine.factorize(sort=True)
    jobs = schedule.job.to_numpy() if schedule.job.dtype.kind == "i" else schedule.job.factorize()[0]
    first, last = schedule.start.min(), schedule.end.max()
    for lane in range(len(machines)):
        own = schedule[lanes == lane]
        spans = list(zip(own.start, own.end - own.start, strict=True))
        large = len(schedule) > 2000  # as shapes, these would swell the page
        axes.broken_barh(
            spans, (lane - 0.4, 0.8), facecolors=colormaps["tab20"](jobs[lanes == lane] % 20), rasterized=large
        )
    for lane, row in zip(lanes, schedule.itertuples(), strict=True) if len(schedule) <= 100 else ():
        if (row.end - row.start) / (last - first or 1) > (len(str(row.job)) + 1) / 130:
            axes.text((row.start + row.end) / 2, lane, row.job, ha="center", va="center", fontsize=7)
    axes.axvline(last, color="black", linewidth=1)
    axes.set(xlabel=f"Time (the last end is at {last:,.7g}); colours tell jobs apart", ylabel="Machine")
    shown = range(0, len(machines), len(machines) // MOST_NAMES + 1)
    axes.set_yticks(shown, [str(machines[lane])[:24] for lane in shown])


def live_gantt(axes: Any, shop: Any, row: int) -> None:
    """What has been scheduled so far; of a dynamic shop, the latest of that."""
    import pandas as pd

    schedule = pd.DataFrame(shop.progress(row))
    if len(schedule):
        gantt(axes, {"schedule": schedule})
