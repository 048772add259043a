"""A scenario: a domain with its settings, its best rule, its line-up and its budgets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium

from . import plugins
from .domain import EXACT_RETURN, RETURN, Domain, Metric
from .domain_lookup import find_domain
from .errors import InputError, unknown
from .files import read_toml
from .inputs.code import describe_error
from .policies.rules import random
from .settings import Settings, setting, split_name, validate
from .simulators.batch import Batch
from .simulators.finite import FiniteModel
from .simulators.randomness import Episodes
from .simulators.spaces import Spaces
from .simulators.wrapper import Idle

MAX_EPISODES = 10_000_000
GYM_BUDGET = {"quick": 400_000, "full": 4_000_000}


class Budget(Settings):
    quick: int = setting(1_000_000, "At most 3 CPU minutes a seed", "steps", gt=0)
    full: int = setting(10_000_000, "At most 30 CPU minutes a seed", "steps", gt=0)


class ScenarioSpec(Settings):
    """The keys of a scenario file. Plain data, so that it travels to workers and into the run folder."""

    UNSPLIT = ("lineup",)

    domain: str = setting(..., "An installed domain's name, `model.py` or `gym:ID`")
    description: str = setting("", "One line for `rlapps list` and the report")
    settings: dict[str, Any] = setting({}, "The domain's settings")
    reference: str | None = setting(None, "The best rule, which the others are compared with")
    learner: str = setting("ppo", "The learner that `train` uses by default")
    lineup: tuple[str, ...] = setting((), "The learners that `compare` runs beside the rules; by default, `learner`")
    pretrained: str | None = setting(None, "The shipped scenario whose policy `pretrained` is used")
    episodes: int = setting(100, "Test episodes", gt=0, le=MAX_EPISODES)
    validation_episodes: int = setting(32, "Episodes for choosing checkpoints and seeds", gt=0, le=MAX_EPISODES)
    discount_rate: float | None = setting(None, "Discounting for each unit of simulated time", ge=0)
    goal: float | None = setting(None, "End the quick budget once all validation episodes score alike and this well")
    budget: Budget = setting({}, "Training steps")
    policies: dict[str, dict[str, Any]] = setting({}, "Tuned settings of learners and rules, by name")
    budgets: dict[str, Budget] = setting({}, "Training steps of particular learners, by name")


@dataclass(frozen=True)
class Scenario:
    name: str
    spec: ScenarioSpec
    domain: Domain
    settings: Settings

    @classmethod
    def build(cls, name: str, spec: ScenarioSpec) -> Scenario:
        domain = find_domain(spec.domain)
        settings = validate(domain.settings, spec.settings, name)
        return cls(name, spec.model_copy(update={"settings": settings.model_dump(mode="json")}), domain, settings)

    @classmethod
    def of_batches(
        cls, batches: Callable[[int], Batch], name: str = "", discount_rate: float | None = None
    ) -> Scenario:
        """One with no domain behind it, for code that expects a scenario."""
        simulator = SimpleNamespace(batch=lambda settings, size, episodes: batches(size))
        return cls(name, ScenarioSpec(domain="", discount_rate=discount_rate), Domain(simulator), Settings())

    @classmethod
    def of_spaces(cls, spaces: Spaces, name: str = "") -> Scenario:
        return cls.of_batches(lambda size: Idle(spaces, size), name)

    @property
    def primary(self) -> Metric:
        return RETURN if self.domain.return_first else (*self.domain.metrics, RETURN)[0]

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys([self.primary, *self.domain.metrics, RETURN, *[EXACT_RETURN] * bool(self.model)]))

    @property
    def discount_rate(self) -> float | None:
        if self.spec.discount_rate is None and self.domain.discount_rate:
            return self.domain.discount_rate(self.settings)
        return self.spec.discount_rate

    @property
    def rules(self) -> dict[str, Callable[..., Any]]:
        return {"random": random, **self.domain.rules}

    @property
    def default_rules(self) -> list[str]:
        return [name for name in self.rules if name not in self.domain.named_only]

    @property
    def pretrained(self) -> Path | None:
        """A shipped policy is a folder beside its scenario's file, with the same name."""
        shipped = plugins.scenario_files()
        if self.spec.pretrained and self.spec.pretrained not in shipped:
            raise InputError(f"{self.name}: pretrained: {unknown('scenario', self.spec.pretrained, shipped)}")
        return shipped[self.spec.pretrained].with_suffix("") if self.spec.pretrained else None

    @property
    def ready_policies(self) -> list[str]:
        """The names of those that need no training."""
        return [*self.rules, *self.domain.solvers, *["pretrained"] * bool(self.spec.pretrained)]

    @cached_property
    def instances(self) -> Sequence[str] | None:
        """The names of the test episodes, where they are a fixed list."""
        return self.domain.instances(self.settings) if self.domain.instances else None

    @property
    def model(self) -> FiniteModel | None:
        return self.sample_batch.model

    @cached_property
    def can_be_copied(self) -> bool:
        return bool(getattr(self.probe(Episodes.of("test", [0])), "state", ()))

    @property
    def spaces(self) -> Spaces:
        """The spaces of training episodes. Those of test episodes may have another number of candidates."""
        return self.sample_batch.spaces

    @cached_property
    def sample_batch(self) -> Batch:
        """Never played: it shows what the simulator declares."""
        return self.probe(Episodes.of("train", [0]))

    def probe(self, episodes: Episodes) -> Batch:
        """Sets up the simulator, so that one that cannot start is bad input and not a failed job."""
        try:
            return self.batch(1, episodes)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.name} cannot start: {describe_error(error)}") from error

    def batch(self, size: int, episodes: Episodes) -> Batch:
        return self.domain.simulator.batch(self.settings, size, episodes)


def load_scenario(
    name: str | Path,
    settings: Mapping[str, Any] | None = None,
    folder: Path | None = None,
    policies: Mapping[str, Any] | None = None,
) -> Scenario:
    """`name` is `domain/name`, a TOML file, `model.py` or `gym:ID`, with any `[key=value]`; `settings` come last."""
    base, own = split_name(str(name))
    values = _merge(_read(base, folder or Path.cwd(), ()), {"settings": anchor_file(own, folder or Path.cwd())})
    values = _merge(values, {"settings": anchor_file(settings or {}, Path.cwd()), "policies": dict(policies or {})})
    return Scenario.build(str(name), validate(ScenarioSpec, values, str(name)))


def _read(name: str, folder: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    if name.startswith("gym:"):
        goal = getattr(gymnasium.registry.get(name.rpartition(":")[2]), "reward_threshold", None)
        return {
            "domain": name,
            "goal": goal,
            "lineup": ["ppo", "sb3-ppo"],
            "validation_episodes": 16,
            "budget": GYM_BUDGET,
        }
    if name.endswith(".py"):
        return {"domain": str((folder / Path(name).expanduser()).resolve()), "lineup": ["ppo", "es"]}
    shipped = plugins.scenario_files()
    if name not in shipped and not name.lower().endswith(".toml"):
        raise unknown("scenario", name, shipped)
    path = shipped.get(name, folder / Path(name).expanduser()).resolve()
    if path in parents:
        raise InputError(f"{path} extends itself.")
    values = read_toml(path)
    if isinstance(values.get("settings"), dict):
        values["settings"] = anchor_file(values["settings"], path.parent)
    if str(values.get("domain")).endswith(".py") and not values["domain"].startswith("gym:"):
        values["domain"] = str((path.parent / values["domain"]).resolve())
    if "extends" in values:
        return _merge(_read(str(values.pop("extends")), path.parent, (*parents, path)), values)
    return values


def anchor_file(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Makes `file` absolute, as workers may run elsewhere."""
    file = settings.get("file")
    if file == "":
        raise InputError("The setting file is empty: give it a path.")
    return {**settings, "file": str(folder / Path(file).expanduser())} if isinstance(file, str | Path) else {**settings}


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged
