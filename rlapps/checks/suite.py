"""The checks. Each finding says what was seen and how to fix it."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium.utils.env_checker import check_env

from ..envs import make
from ..errors import InputError, JobError
from ..evaluation import play
from ..inputs.code import describe_error
from ..policies.choice import choose
from ..reports.statistics import two_source_t
from ..scenario import Scenario, ScenarioSpec, load_scenario
from ..simulators.batch import Batch
from ..simulators.gym_env import GymBatch
from ..simulators.randomness import Episodes
from ..simulators.simpy_model import ModelBatch
from ..studies.worker import Worker
from .draws import audit
from .steps import StepWatcher
from .trace import Trace, trace

MOST_STEPS = 1_000_000  # in a whole episode
COMPARED_STEPS = 2000
SLOW = 1000  # steps a second
TIME_LIMIT = 600
OWN_STREAMS = "Draw from self.stream(name) in a SimPy model, rlapps.uniform in a kernel, or self.np_random in an env"


@dataclass(frozen=True)
class Finding:
    check: str
    level: Literal["passed", "warning", "failed"]
    message: str = ""


@dataclass(frozen=True)
class CheckReport:
    findings: list[Finding]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "failed"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "warning"]


def check(target: str | Path, settings: Mapping[str, Any] | None = None) -> CheckReport:
    """Runs every check on a scenario. In a plugin's tests: `assert not rlapps.check("name/default").failures`."""
    suite = Suite(load_scenario(target, settings), target, settings or {})
    findings = []
    for name, run in suite.checks().items():
        try:
            found = [Finding(name, level, message) for level, message in run()]
        except JobError as error:
            found = [Finding(name, "failed", f"{error} Fix: {_remedy(str(error))}")]
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else describe_error(error)
            masked = " Only legal actions were played: if the model refused one, its mask lies; make it truthful."
            found = [Finding(name, "failed", f"{cause}. Fix: mend the code there.{masked * suite.masked}")]
        findings += found or [Finding(name, "passed")]
        if name == "whole episodes" and findings[-1].level == "failed":
            break  # the others would only say it again
    return CheckReport(findings)


def _remedy(message: str) -> str:
    if "mask" in message:
        return "make the mask allow exactly the actions that can be carried out, and at least one."
    if "outside its space" in message:
        return "widen the declared space, or clip and cast the observation to fit it."
    if " nan " in message or "inf " in message:
        return "look for a division by zero or an empty mean at that step, and give it a finite value."
    return "mend the model at the place named."


Found = Iterator[tuple[Literal["warning", "failed"], str]]


class Suite:
    def __init__(self, scenario: Scenario, target: str | Path, settings: Mapping[str, Any]) -> None:
        self.scenario, self.target, self.settings = scenario, target, settings
        self.masked = False

    def checks(self) -> dict[str, Callable[[], Found]]:
        return {
            "whole episodes": self.whole_episodes,
            "random streams": self.random_streams,
            "repeatability": self.repeatability,
            "rules and rewards": self.rules_and_rewards,
            "Gymnasium's checker": self.gymnasium_checker,
        }

    def whole_episodes(self) -> Found:
        """Finite values within the spaces, masks that are not empty and do not lie, and time that adds up."""
        self.episodes = Episodes.of("train", [0])
        batch = self.scenario.batch(1, self.episodes)
        self.masked = batch.spaces.masked
        first = trace(batch, self.episodes, MOST_STEPS, watch=StepWatcher())[0]
        if not first.ended:
            yield "failed", f"An episode was still going after {MOST_STEPS:,} steps. Fix: give it a horizon."
            return
        self.count = int(np.clip(20_000 // len(first.steps), 2, 32))
        more = Episodes.of("train", range(1, self.count))
        trace(self.scenario.batch(self.count - 1, more), more, len(first.steps) * 10, watch=StepWatcher())
        horizon = getattr(_simulator(batch), "horizon", np.inf)
        must_reach = not batch.models[0].env.finished if isinstance(batch, ModelBatch) else batch.truncated[0]
        if np.isfinite(horizon) and not np.isclose(first.elapsed, horizon) and (must_reach or first.elapsed > horizon):
            fix = "report each step's simulated time as `elapsed`"
            yield (
                "failed",
                f"The steps' times add up to {first.elapsed:g}, not to the horizon of {horizon:g}. Fix: {fix}.",
            )

    def random_streams(self) -> Found:
        """No global generator, and the same outside events under two policies."""
        try:
            found = _in_new_process(audit, self.scenario, NUMBA_DISABLE_JIT="1")
        except JobError as error:
            # It has just run compiled, which hides a wrong index but is also laxer about number types.
            if str(error).startswith("IndexError"):
                yield "failed", f"{error}. Fix: keep that index within its array; compiled code does not check."
            else:
                yield "warning", f"The streams were not checked, as it does not run with Numba switched off: {error}."
            return
        if found.global_generator:
            yield "failed", f"It uses the global generator of {found.global_generator}. Fix: {OWN_STREAMS}."
        if found.parted:
            yield "failed", (
                f"Outside events depend on the policy: a stream is shared with decisions ({'; '.join(found.parted)}). "
                "Fix: give each source a stream of its own, and draw an entity's attributes when it is created."
            )  # fmt: skip

    def repeatability(self) -> Found:
        """An episode is the same in another process, after another episode, and beside others in a batch."""
        first, second = (_in_new_process(_replays, self.scenario, PYTHONHASHSEED=seed) for seed in "12")
        if (step := first["fresh"].first_difference(second["fresh"])) is not None:
            causes = f"{OWN_STREAMS}; use no clock, no unseeded generator, and no order of a set"
            yield "failed", f"The same episode differs between two processes, from step {step}. Fix: {causes}."
        elif (step := first["fresh"].first_difference(first["after another"])) is not None:
            fix = "set up all state anew when an episode starts, and keep none in globals or on the class"
            yield (
                "failed",
                f"State is kept over a reset: after another episode, it differs from step {step}. Fix: {fix}.",
            )
        elif (step := first["fresh"].first_difference(first["in a batch"])) is not None:
            fix = "let each row read and write its own state only"
            yield "failed", f"An episode differs beside others in a batch, from step {step}. Fix: {fix}."

    def rules_and_rewards(self) -> Found:
        """Rules run and beat random, more reward means a better primary metric, and it is fast enough to learn on."""
        scenario, metric = self.scenario, self.scenario.primary
        episodes = Episodes.of("validation", range(self.count))
        started = time.process_time()
        played = {"random": play(scenario, choose("random", scenario, Path.cwd()).policy(scenario), episodes).rows}
        speed = played["random"]["steps"].sum() / max(time.process_time() - started, 1e-6)
        if speed < SLOW:
            yield (
                "warning",
                f"It runs {speed:,.0f} steps a second, so training will be slow. Profile it, or use --steps.",
            )
        for name in [name for name in scenario.default_rules if name != "random"]:
            rows = played[name] = play(scenario, choose(name, scenario, Path.cwd()).policy(scenario), episodes).rows
            if metric.sign * two_source_t(rows[metric.name][None], played["random"][metric.name][None]).mean < 0 and (
                not scenario.spec.reference or name == scenario.spec.reference
            ):
                yield "warning", f"The rule {name} loses to random. Is its score, or the metric's direction, reversed?"
            if rows["illegal_actions"].any():
                yield "warning", f"The rule {name} picks illegal actions. Return a score for each action instead."
        if len(played) == 1:
            yield "warning", "There is no rule. Add your best one: beating random says little."
        # Within each world, so that what no policy can change drops out.
        returns, scores = (np.array([rows[name] for rows in played.values()]) for name in ("return", metric.name))
        returns, scores = (np.ravel(values - values.mean(0)) for values in (returns, metric.sign * scores))
        if scores.any() and not scenario.domain.examine:
            agreement = np.corrcoef(returns, scores)[0, 1] if returns.any() else 0.0
            advice = f"(correlation {agreement:.2f}). Fix: reward every part of {metric.name}, with its sign"
            if agreement < 0.2:
                yield "failed", f"Rewards do not add up to the objective {advice}."
            elif agreement < 0.9:
                yield "warning", f"Rewards add up to only part of the objective {advice}."

    def gymnasium_checker(self) -> Found:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                check_env(make(self.target, **self.settings), skip_render_check=True)
            except AssertionError as error:
                yield "failed", f"{error} Fix: mend the failures above first; then follow Gymnasium's message."


def _simulator(batch: Batch) -> Any:
    if isinstance(batch, GymBatch):
        return batch.envs[0].unwrapped
    return batch.simulator(0)


def _in_new_process(function: Callable[..., Any], scenario: Scenario, **environment: str) -> Any:
    worker = Worker(environment)
    try:
        return worker.call(function, (scenario.name, scenario.spec), TIME_LIMIT, lambda fraction: None)
    finally:
        worker.stop()


def _replays(job: tuple[str, ScenarioSpec], on_progress: Callable[[float], None]) -> dict[str, Trace]:
    scenario, episodes = Scenario.build(*job), Episodes.of("train", range(3))
    batch, last = scenario.batch(1, episodes), episodes.take([2])
    fresh = trace(batch, last, COMPARED_STEPS)[0]
    for number, steps in enumerate([COMPARED_STEPS, 1, 2, 3, 5, 8, 13, 21]):  # some are left in mid-episode
        trace(batch, Episodes.of("train", [10 + number]), steps)
        if (again := trace(batch, last, COMPARED_STEPS)[0]).first_difference(fresh) is not None:
            break
    return {
        "fresh": fresh,
        "after another": again,
        "in a batch": trace(scenario.batch(3, episodes), episodes, COMPARED_STEPS)[2],
    }
