"""Writes scoreboard.md and its picture from the scoreboard's rows."""

import pandas as pd

from rlapps.reports import charts, wording
from rlapps.reports.figures import VERDICTS
from rlapps.scenario import load_scenario

INTRODUCTION = """\
# Scoreboard

`python reports/remake.py` writes this page. A learner's cell has its mean, its difference from the best rule with the
95% interval, the verdict, and the CPU seconds that a seed trained for. `scoreboard.csv` has the other rules and
metrics. Learners have 3 seeds on the quick budget and 5 on the full one. On each domain's flagship, SB3's settings were
chosen among a few on validation episodes, and scenarios that extend the flagship inherit them. Elsewhere it is
untuned. It has no learner for teams. Compare CPU seconds within a row: rows come from machines whose speeds differ up
to threefold.

{tally}

![Each learner's gain over the best rule](scoreboard.png)
"""
HEADER = (
    "| Scenario | Metric | Best rule | Our learner | SB3 | Optimum, bound or published |\n|---|---|---|---|---|---|"
)
REACH = 30  # per cent; the picture shows larger gains and losses at its edge


def cell(rows, metric, role, planned):
    for row in rows[rows.role == role].itertuples():
        like = abs(rows["mean"][rows.role == "best rule"].iat[0]) or abs(row.mean)
        text = f"`{row.policy}` {wording.number(row.mean, metric, like)}"
        if role in ("best rule", "yardstick"):
            return text
        seconds = f", {row.cpu_seconds:,.0f} s" if row.seeds else ""
        verdict = f"**{row.verdict}**" if row.verdict == "better" else row.verdict
        return f"{text}<br>{wording.difference_text(row, metric, like)}<br>{verdict}{seconds}"
    return "not run" if role == "best rule" or role in planned else ""


def write_page(board, plan, contenders, folder):
    metrics = {name: load_scenario(name).primary for name in sorted(contenders)}
    board = board[board.metric == board.scenario.map(lambda name: metrics[name].name)]
    quick, tally = board[board.budget == "quick"], []
    for role, title in (("ours", "Our recommended learner"), ("sb3", "SB3")):
        counts = quick.verdict[quick.role == role].value_counts()
        verdicts = ", ".join(
            f"{verdict} on {counts.get(verdict, 0)}" for verdict in ("better", "equivalent", "undecided", "worse")
        )
        missing = sum(role in roles.values() for roles in contenders.values()) - counts.sum()
        verdicts += f"; not run on {missing}" * bool(missing)
        tally.append(f"- {title}, against the best rule on the quick budget: {verdicts}.")
    lines = [INTRODUCTION.format(tally="\n".join(tally))]
    sections = {
        domain: ("quick", [name for name in metrics if name.startswith(f"{domain}/")])
        for domain in sorted({name.partition("/")[0] for name in metrics})
    }
    for title, (budget, names) in (sections | {"the full budget": ("full", plan["flagships"])}).items():
        lines += [f"## {title.capitalize()}\n", HEADER]
        for name in names:
            rows, metric = board[(board.scenario == name) & (board.budget == budget)], metrics[name]
            *cells, yardstick = (
                cell(rows, metric, role, contenders[name].values())
                for role in ("best rule", "ours", "sb3", "yardstick")
            )
            known = "; ".join(filter(None, [yardstick, plan["published"].get(name), plan["remarks"].get(name)]))
            lines.append(f"| `{name}` | {wording.heading(metric)}, {metric.better} | {' | '.join(cells)} | {known} |")
        lines.append("")
    (folder / "scoreboard.md").write_text("\n".join(lines))
    (folder / "scoreboard.png").write_bytes(picture(quick[~quick.scenario.str.startswith("textbook/")], metrics))


def picture(board, metrics):
    names = sorted(set(board.scenario))

    def draw(axes):
        axes.axvline(0, color="black", linewidth=0.8)
        for row in board[board.role.isin(["ours", "sb3"])].itertuples():
            scale = 100 * metrics[row.scenario].sign / abs(row.mean - row.difference)
            gain, *ends = (scale * pd.Series([row.difference, row.difference_low, row.difference_high])).clip(
                -REACH, REACH
            )
            place, colour = (
                names.index(row.scenario) + 0.35 * (row.role == "sb3") - 0.15,
                VERDICTS.get(row.verdict, "0.4"),
            )
            axes.plot(ends, [place] * 2, color=colour, linewidth=1.2)
            axes.plot(gain, place, "o" if row.role == "ours" else "x", color=colour, markersize=4.5)
        for label, marker, colour in (
            ("ours", "o", "black"),
            ("SB3", "x", "black"),
            *((verdict, "-", colour) for verdict, colour in VERDICTS.items()),
            ("neither", "-", "0.4"),
        ):
            axes.plot([], [], marker, color=colour, label=label)
        axes.set_yticks(range(len(names)), names)
        axes.grid(axis="y", color="0.93")
        axes.set(
            ylim=(len(names) - 0.3, -0.7),
            xlabel=f"Gain over the best rule (%, cut off at {REACH}), with its 95% interval",
        )
        axes.figure.legend(frameon=False, loc="outside upper right", ncols=5)

    return charts.chart(draw, 1 + 0.21 * len(names))("png")
