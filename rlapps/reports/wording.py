"""Numbers and verdicts in plain words, for the terminal and the page alike."""

import math
from typing import Any

import pandas as pd

from ..domain import Metric
from ..record import PolicyRecord, ScenarioRecord
from .summary import obstacle

SEEDS_FOR_PUBLICATION = 10
MOST_GROWTH = 20  # beyond this many times the runs, none are advised


def number(value: float, metric: Metric, like: float | None = None, signed: bool = False) -> str:
    """With the decimals that give `like` four significant digits."""
    sign = "+" if signed else ""
    if metric.share:
        return f"{100 * value:{sign}.2f}%"
    size = abs(like or value)
    decimals = min(max(3 - math.floor(math.log10(size)), 0), 12) if size > 0 else 0
    return f"{value:{sign},.{decimals}f}"


def with_interval(value: float, low: float, high: float, metric: Metric, like: float, signed: bool = False) -> str:
    if math.isnan(value):
        return ""
    middle, *ends = (number(one, metric, like, signed) for one in (value, low, high))
    text = middle if math.isnan(low) else f"{middle} ({ends[0]} to {ends[1]})"
    return text.replace("%", "").replace(middle[:-1], f"{middle[:-1]} points", 1) if metric.share and signed else text


def against(ours: float, theirs: float, metric: Metric) -> str:
    like = max(abs(ours), abs(theirs))
    unit = f" {metric.unit}" * bool(metric.unit)
    return f"{number(ours, metric, like)}{unit} against {number(theirs, metric, like)}"


def heading(metric: Metric) -> str:
    unit = f"% {metric.unit}".strip() if metric.share else metric.unit
    return f"{metric.name} ({unit})" if unit else metric.name


def ranked(scenario: ScenarioRecord, summary: pd.DataFrame, metric: Metric) -> list[Any]:
    """The scenario's summary rows for one metric, best first."""
    rows = summary[(summary.scenario == scenario.label) & (summary.metric == metric.name)]
    return list(rows.sort_values("mean", ascending=metric.better == "lower", kind="stable").itertuples())


def _scale(row: Any, like: float) -> float:
    """A difference has the decimals of the means, or more if it would not show two digits."""
    size = max(abs(row.difference), row.difference_high - row.difference_low)
    return min(like, 100 * size) if size > 0 else like


def difference_text(row: Any, metric: Metric, like: float) -> str:
    return with_interval(
        row.difference, row.difference_low, row.difference_high, metric, _scale(row, like), signed=True
    )


def cells(row: Any, metric: Metric, scenario: ScenarioRecord) -> list[str]:
    """The mean, the difference and the verdict."""
    like = max(abs(row.mean), 0 if math.isnan(row.difference) else abs(row.difference))
    return [
        with_interval(row.mean, row.low, row.high, metric, like),
        difference_text(row, metric, like),
        "reference" if row.policy == scenario.reference else row.verdict,
    ]


def failure_rates(scenario: ScenarioRecord, summary: pd.DataFrame) -> dict[Metric, dict[str, str]]:
    """Each policy's mean of the metrics that must stand beside the primary one."""
    return {
        metric: {row.policy: number(row.mean, metric) for row in ranked(scenario, summary, metric)}
        for metric in scenario.metrics[1:]
        if metric.failure
    }


def episode_times(scenario: ScenarioRecord, timings: pd.DataFrame) -> dict[str, str]:
    """The CPU time that each policy took for a test episode, the simulator's included."""
    tests = timings[(timings.scenario == scenario.label) & (timings.stage == "test")]
    seconds = tests.groupby("policy").cpu_seconds.mean() / scenario.episodes
    return {
        str(label): f"{time:,.1f} s" if time >= 1 else f"{1000 * time:.{0 if time >= 0.01 else 2}f} ms"
        for label, time in seconds.items()
    }


def seeds_text(policy: PolicyRecord) -> str:
    finished = policy.seeds - len(policy.failures)
    return f"{finished} of {policy.seeds} seeds" if policy.failures else f"{finished} seed{'s' * (finished != 1)}"


def verdicts(scenario: ScenarioRecord, summary: pd.DataFrame) -> list[str]:
    """A sentence for each policy that is not one of the domain's rules, best first; or else for the leading rule."""
    metric = scenario.metrics[0]
    rows = [row for row in ranked(scenario, summary, metric) if scenario.policy(row.policy).kind != "bound"]
    reference = next((row for row in rows if row.policy == scenario.reference), None)
    if not rows:
        return ["No policy finished, so there is no verdict."]
    others = [row for row in rows if row is not reference]

    def sentence(row: Any) -> str:
        harms = (
            f" {metric.name}: {rates[row.policy]} against {rates[scenario.reference]}."
            for metric, rates in failure_rates(scenario, summary).items()
            if row.policy in rates and scenario.reference in rates
        )
        return _sentence(scenario, row, reference) + "".join(harms)

    if not others or reference is None:
        why = "No other policy was compared with it." if reference else f"The reference, {scenario.reference}, failed."
        return [f"{rows[0].policy} has a mean {heading(metric)} of {cells(rows[0], metric, scenario)[0]}. {why}"]
    challengers = [row for row in others if scenario.policy(row.policy).kind != "rule"]
    if not challengers and all(row.verdict == "worse" for row in others):
        return [f"{reference.policy} is better than every other policy here. {sentence(others[0])}"]
    if not challengers or (others[0].verdict == "better" and others[0] is not challengers[0]):
        challengers.insert(0, others[0])
    return [sentence(row) for row in challengers]


def _sentence(scenario: ScenarioRecord, row: Any, reference: Any) -> str:
    metric, policy = scenario.metrics[0], scenario.policy(row.policy)
    rival = (
        f"the best rule, {reference.policy}" if reference.policy == scenario.best_rule != "random" else reference.policy
    )
    claim = {
        "better": f"{row.policy} is better than {rival}",
        "worse": f"{row.policy} is worse than {rival}",
        "equivalent": f"{row.policy} is equivalent{' within your margin' * bool(scenario.margin)} to {rival}",
        "undecided": f"It is undecided whether {row.policy} is better than {rival}",
    }[row.verdict]
    like = max(abs(row.mean), abs(reference.mean))
    gap, low, high = (
        number(value, metric, _scale(row, like), signed=True).rstrip("%")
        for value in (row.difference, row.difference_low, row.difference_high)
    )
    details = [] if math.isnan(row.difference_low) else [f"95% interval {low} to {high}"]
    if reference.mean > 0 and row.mean >= 0 and row.difference:
        details.insert(0, f"{abs(row.difference) / reference.mean:.1%} {'higher' if row.difference > 0 else 'lower'}")
    text = f"{claim}: mean {metric.name} {against(row.mean, reference.mean, metric)}, a difference of {gap}"
    text += " points" * metric.share + (f" ({'; '.join(details)})." if details else ".")
    if row.verdict != "undecided":
        return text
    seeds = {one.policy: one.seeds for one in (row, reference)}
    leaning = "better" if metric.sign * row.difference > 0 else "worse"
    if reason := obstacle(scenario, policy, seeds, row.episodes, leaning):
        return f"{text} Note that {reason}."
    if scenario.resampled:
        return f"{text} One history cannot tell them apart; a longer test period may."
    return f"{text} {_what_next(scenario, row, max(row.seeds, reference.seeds))}"


def _what_next(scenario: ScenarioRecord, row: Any, seeds: int) -> str:
    """Both variances shrink with their counts. A power of 80% needs an interval 0.7 times as wide as the difference."""
    half_width = (row.difference_high - row.difference_low) / 2
    factor = max((half_width / (0.7 * abs(row.difference))) ** 2, 2) if row.difference else math.inf
    if factor > MOST_GROWTH and math.isfinite(reach := max(-row.difference_low, row.difference_high)):
        step = 10.0 ** math.floor(math.log10(reach) - 1)
        margin = f"{math.ceil(reach / step) * step:.2g}"
        return f"It would take far more runs. If so little does not matter, --margin {margin} calls them equivalent."
    if scenario.listed or not math.isfinite(factor):
        return f"More {'seeds or ' * bool(seeds)}{'instances' if scenario.listed else 'episodes'} may settle it."
    options = (
        f"--seeds {math.ceil(factor * seeds)} " * bool(seeds)
        + f"--episodes {float(f'{factor * row.episodes:.2g}'):.0f}"
    )
    return f"If the difference is real, {options} should settle it."


def cautions(scenario: ScenarioRecord, episodes: pd.DataFrame) -> list[str]:
    """What a reader must know before trusting the verdict."""
    notes = list(scenario.notes)
    if len(scenario.policies) > 1 and scenario.left_out:
        which = "The best rule was" if scenario.best_rule else "Rules that may be the best were"
        notes.append(f"{which} left out: {', '.join(scenario.left_out)}. The reference is {scenario.reference}.")
    if scenario.reference == scenario.best_rule == "random" and len(scenario.policies) > 1:
        notes.append("The reference acts at random. Add a rule of your own to learn whether the gain is worth having.")
    if scenario.resampled:
        notes.append("The test is one history. Its intervals come from a block bootstrap over time.")
    elif scenario.listed and scenario.episodes == 1:
        notes.append("There is one test instance, so the result is about that instance alone.")
    own = episodes[episodes.scenario == scenario.label]
    totals = own.groupby("policy")[["illegal_actions", "steps"]].sum()
    for policy in scenario.policies:
        if policy.failures and policy.seeds:
            notes.append(f"{policy.label} finished {seeds_text(policy)}.")
        notes += policy.failures
        if policy.sees:
            notes.append(f"{policy.label} knows more than learners do: {policy.sees}.")
        if policy.remark:
            notes.append(f"{policy.label} {policy.remark}.")
        if policy.label in totals.index and (illegal := totals.illegal_actions[policy.label]):
            share = illegal / totals.steps[policy.label]
            notes.append(
                f"{policy.label} chose {illegal:,} illegal actions ({share:.1%}); its score is partly the fallback's."
            )
    if any(0 < policy.seeds < SEEDS_FOR_PUBLICATION for policy in scenario.policies) and len(scenario.policies) > 1:
        notes.append(f"Provisional: fewer than {SEEDS_FOR_PUBLICATION} seeds can miss a training that sometimes fails.")
    return notes
