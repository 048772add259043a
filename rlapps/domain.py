"""What a domain declares: its simulator, settings, metrics, rules and picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import gymnasium

from .errors import InputError
from .settings import Settings, settings_from_parameters
from .simulators.gym_env import GymSimulator
from .simulators.randomness import Split


@dataclass(frozen=True)
class Metric:
    """A number measured in each episode. A `share` lies between 0 and 1, and is shown as a percentage."""

    name: str
    better: Literal["lower", "higher"]
    unit: str = ""
    share: bool = False
    failure: bool = False  # it counts a grave harm, so it is shown wherever the primary metric is

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return 1 if self.better == "higher" else -1


RESERVED = ("scenario", "policy", "seed", "episode", "return", "steps", "illegal_actions", "instance", "exact_return")
RETURN = Metric("return", "higher")
EXACT_RETURN = Metric("exact_return", "higher")


@dataclass(frozen=True)
class Solver:
    """Maps a whole episode to a solution: `solve(problem, **settings)` returns an `rlapps.Solution`.

    A parameter `prior` names the policy that `problem.play_prior()` plays. One that stops after `seconds`, unless it is
    given `iterations`, is marked as not repeatable.
    """

    solve: Callable[..., Any]
    bound: bool = False  # it plays by easier rules, gives metrics only, and is never the reference
    remark: str = ""  # what a reader must know of it, after its name
    needs: tuple[str, str] | None = None  # a module, and the extra that installs it


@dataclass(frozen=True)
class Domain:
    simulator: Any  # a subclass of `Kernel`, `SimPyModel` or `gymnasium.Env`
    settings: type[Settings] = Settings
    metrics: Sequence[Metric] = ()  # the first is primary; with none, the return is
    rules: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # Where the test set is a fixed list: settings -> the names of its items.
    instances: Callable[[Any], Sequence[str] | None] | None = None
    # settings -> the split that `rlapps.make` plays.
    default_split: Callable[[Any], Split] = lambda settings: "train"
    # Where discounting is part of the objective itself: settings -> the rate for each unit of time.
    discount_rate: Callable[[Any], float] | None = None
    # Rules that know more than a learner can see, with what that is; the report says so.
    privileged: Mapping[str, str] = field(default_factory=dict)
    # Slow rules, which run only when named; solvers always do.
    named_only: Sequence[str] = ()
    solvers: Mapping[str, Solver] = field(default_factory=dict)
    # An episode holds no surprises, so the best of several tries owes nothing to hindsight.
    known_ahead: bool = False
    # settings -> what a reader of the results must know, such as what was assumed about a file.
    notes: Callable[[Any], Sequence[str]] = lambda settings: ()
    # settings -> arrays to save with each policy, which it needs to be put to use
    attachments: Callable[[Any], Mapping[str, Any]] = lambda settings: {}
    # settings -> changes to them, each tested as a scenario of its own, such as the folds of a walk forward
    variants: Callable[[Any], Sequence[Mapping[str, Any]]] = lambda settings: ()
    # (settings, all policies' episodes as a DataFrame) -> new values for the metrics that depend on other episodes
    finalise: Callable[[Any, Any], Mapping[str, Any]] | None = None
    # (settings, policy) -> metrics that come from the policy itself and not from episodes, and lines about it
    examine: Callable[[Any, Any], tuple[Mapping[str, float], list[str]]] | None = None
    # (settings, contexts, actions) -> the next contexts and the rewards, as far as known equations tell them
    physics: Callable[[Any, Any, Any], tuple[Any, Any]] | None = None
    notice: str = ""  # said once in any report that has this domain
    # (matplotlib axes, one episode's tables as DataFrames) -> None
    picture: Callable[[Any, Mapping[str, Any]], None] | None = None

    # (matplotlib axes, simulator, row) -> None draws a running episode; a SimPy model is its own simulator.
    frame: Callable[[Any, Any, int], None] | None = None
    # Where a whole episode is too long to follow: settings -> the start and the length of the time that `watch` shows.
    clip: Callable[[Any], tuple[float, float]] | None = None
    return_first: bool = False  # the return is the primary metric, although there are others

    def __post_init__(self) -> None:
        names = [metric.name for metric in self.metrics]
        for metric in self.metrics:
            if metric.name in RESERVED or names.count(metric.name) > 1:
                raise InputError(f"The metric name {metric.name!r} is taken. Choose another.")
            if metric.better not in ("lower", "higher"):
                raise InputError(
                    f"The metric {metric.name!r} must be better 'lower' or 'higher', not {metric.better!r}."
                )
        if isinstance(self.simulator, type) and issubclass(self.simulator, gymnasium.Env):
            if self.settings is Settings:
                object.__setattr__(self, "settings", settings_from_parameters(self.simulator.__init__, skip=1))
            object.__setattr__(self, "simulator", GymSimulator(self.simulator))
