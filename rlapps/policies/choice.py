"""Reads what a user typed as a policy: a rule, a solver, a learner, a saved policy, a function or an imported model."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from .. import plugins
from ..errors import InputError, unknown
from ..inputs.code import describe_error, load_module
from ..scenario import Scenario
from ..settings import Settings, setting, settings_from_parameters, split_name, validate
from ..simulators.randomness import Episodes
from ..simulators.spaces import Spaces
from .composite import Composite, load_learner
from .learner import Learner
from .mixed import Mixed
from .narrowed import Narrowed
from .policy import Policy
from .rules import RulePolicy
from .saved import DESCRIPTION, SavedPolicy, read_policy_files
from .solvers import BestOf, SolverPolicy
from .team import TeamPolicy
from .training import Training

Kind = Literal["rule", "function", "learner", "planner", "solver", "bound", "saved", "imported"]
MOST_SAMPLES = 100_000


@dataclass(frozen=True)
class Choice:
    """A policy as plain data, ready to be sent to a worker."""

    label: str
    kind: Kind
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None  # the Python file of a function, the place of a saved policy, or a learner's log
    files: dict[str, bytes] = field(default_factory=dict)
    function: Callable[..., Any] | None = None  # given through the Python API
    prior: Choice | None = None  # the policy that a planner or a solver builds on
    best_of: int = 1
    mix: float = 0.0  # the share of decisions that it hands to `partner`
    partner: Choice | None = None

    @property
    def with_priors(self) -> list[Choice]:
        return [self, *(choice for part in (self.prior, self.partner) if part for choice in part.with_priors)]

    @property
    def plugin_module(self) -> str:
        """The module of the learner or importer whose code this policy runs, if there is one."""
        if self.kind in ("rule", "function", "solver", "bound"):
            return ""
        name = json.loads(self.files[DESCRIPTION])["learner"] if self.kind == "saved" else self.name
        return plugins.installed("importers" if self.kind == "imported" else "agents")[name].module

    @property
    def tuning_key(self) -> str:
        """Its name in a scenario's table of tuned settings."""
        return f"{self.path.name}:{self.name}" if self.path and self.kind == "function" else self.name

    def learner(self) -> Learner:
        learner = load_learner(self.name)
        return learner(validate(learner.Settings, self.settings, self.label))

    def settings_model(self, scenario: Scenario) -> type[Settings]:
        if self.kind in ("learner", "planner"):
            return load_learner(self.name).Settings
        return settings_from_parameters(self._function(scenario), skip=1)

    def policy(self, scenario: Scenario) -> Any:
        """A `Policy`, or an `EpisodePolicy`."""
        if self.kind in ("solver", "bound"):
            settings = validate(self.settings_model(scenario), self.settings, self.label)
            prior = self.prior.policy(scenario) if self.prior else None
            return SolverPolicy(scenario.domain.solvers[self.name], dict(settings), prior)
        policy = self.mixed(self._stepwise(scenario), scenario)
        return BestOf(policy, self.best_of) if self.best_of > 1 else policy

    def mixed(self, policy: Policy, scenario: Scenario) -> Policy:
        return Mixed(policy, self.partner.policy(scenario), self.mix) if self.partner else policy

    def training(self, scenario: Scenario, steps: int, **options: Any) -> Training:
        prior, keep = self.prior.policy(scenario) if self.prior else None, self.learner().settings.keep
        return Training(scenario, steps, keep_last=keep == "last", prior=prior, log_file=self.path, **options)

    def _stepwise(self, scenario: Scenario) -> Policy:
        if self.prior:
            planner: Any = self.learner().policy(scenario.spaces)
            planner.prior = self.prior.policy(scenario)
            return planner
        if self.kind == "saved":
            saved, spaces = SavedPolicy(self.files, self.label), _test_spaces(scenario)
            if spaces.options and not saved.spaces.differences(spaces.member):
                return TeamPolicy([saved.policy], spaces)  # each member is a copy of it
            if difference := saved.spaces.differences(spaces):
                if Narrowed.suits(saved.spaces, spaces):
                    return Narrowed(saved.policy, saved.spaces, spaces)
                raise InputError(f"The saved policy {self.label} does not fit {scenario.name}: {difference}.")
            return saved.policy
        if self.kind == "imported":
            spaces = _test_spaces(scenario)
            try:
                return plugins.load("importers", self.name)(self.files, spaces)
            except InputError as error:
                raise InputError(f"The model {self.label} does not fit {scenario.name}: {error}.") from None
            except Exception as error:
                raise InputError(f"The model {self.label} cannot be loaded: {describe_error(error)}") from None
        settings = validate(self.settings_model(scenario), self.settings, self.label)
        privileged = self.kind == "rule" and self.name in scenario.domain.privileged
        return RulePolicy(self._function(scenario), scenario.spaces, dict(settings), scenario.settings, privileged)

    def _function(self, scenario: Scenario) -> Callable[..., Any]:
        if self.kind in ("solver", "bound"):
            return scenario.domain.solvers[self.name].solve
        if self.function or not self.path:
            return self.function or scenario.rules[self.name]
        functions = {name: value for name, value in vars(load_module(self.path)).items() if callable(value)}
        if self.name not in functions:
            raise InputError(f"{self.path}: {unknown('function', self.name, functions)}")
        return functions[self.name]


class Sampling(Settings):
    best_of: int = setting(1, "Tries, of which the best is kept", ge=1, le=MOST_SAMPLES)
    mix: float = setting(0, "The share of decisions that are handed to another policy", ge=0, le=1)
    mix_with: str = setting("random", "That policy: a rule or a saved one")


def _test_spaces(scenario: Scenario) -> Spaces:
    return scenario.probe(Episodes.of("test", [0])).spaces


def fitting_learners(scenario: Scenario) -> list[str]:
    names = []
    for name in plugins.installed("agents"):
        try:
            names += [] if Choice(name, "learner", name).learner().misfit(scenario) else [name]
        except InputError:  # a broken plugin; `rlapps list` says why
            continue
    return names


def label_of(typed: Any) -> str:
    return getattr(typed, "__name__", type(typed).__name__) if callable(typed) else str(typed)


def choose(typed: Any, scenario: Scenario, folder: Path, allow_pickle: bool = False) -> Choice:
    """Checks everything about the policy that can be checked before any work. Paths are relative to `folder`."""
    if callable(typed):
        choice = Choice(label_of(typed), "function", label_of(typed), function=typed)
    else:
        choice = _read(str(typed), scenario, folder, allow_pickle)
    if choice.best_of > 1 and not scenario.domain.known_ahead:
        raise InputError(
            f"{choice.label}: in {scenario.name} the future is unknown, so the best try would be hindsight."
        )
    if choice.kind in ("solver", "bound"):
        return _solver(choice, scenario, folder, allow_pickle)
    if choice.kind != "learner":
        choice.policy(scenario)
    elif reason := choice.learner().misfit(scenario):
        fitting = ", ".join(fitting_learners(scenario))
        raise InputError(f"{choice.name} does not fit {scenario.name}: {reason}. These fit: {fitting}.")
    elif choice.learner().needs == "copy":
        prior = _prior(choice, choice.learner().settings.prior, scenario, folder, allow_pickle)
        if prior.best_of > 1:
            raise InputError(f"The prior of {choice.name} acts step by step, so it cannot take best_of.")
        return replace(choice, kind="planner", prior=prior)
    else:
        return _taught(choice, scenario, folder, allow_pickle)
    return choice


def _taught(choice: Choice, scenario: Scenario, folder: Path, allow_pickle: bool) -> Choice:
    """Finds the learner, the file or the policy that a learner builds on, if its settings name one."""
    from ..logs import preferences, reading  # which import this module

    settings = dict(choice.learner().settings)
    if isinstance(choice.learner(), Composite):
        name, own = split_name(settings["learner"])
        tuned = ",".join(
            f"{key}={_typed(value)}" for key, value in (scenario.spec.policies.get(name, {}) | own).items()
        )
        choice = replace(choice, settings=choice.settings | {"learner": f"{name}[{tuned}]" if tuned else name})
    if file := settings.get("log") or settings.get("preferences"):
        path = (folder / Path(file).expanduser()).resolve()
        reading.read_log(path, scenario.spaces) if settings.get("log") else preferences.read_preferences(path, scenario)
        return replace(choice, path=path)
    if settings.get("prior") is None:
        return choice
    return replace(choice, prior=_prior(choice, settings["prior"], scenario, folder, allow_pickle, planners=True))


def _typed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _prior(
    owner: Choice, typed: str, scenario: Scenario, folder: Path, allow_pickle: bool, planners: bool = False
) -> Choice:
    prior = _read(typed or scenario.spec.reference or "random", scenario, folder, allow_pickle)
    if prior.kind in ("solver", "bound") or (
        prior.kind == "learner" and not (planners and prior.learner().needs == "copy")
    ):
        raise InputError(f"{owner.name} builds on a policy that must be a rule or a saved policy, not {prior.label}.")
    return choose(prior.label, scenario, folder, allow_pickle)


def _solver(choice: Choice, scenario: Scenario, folder: Path, allow_pickle: bool) -> Choice:
    if (needs := scenario.domain.solvers[choice.name].needs) and not find_spec(needs[0]):
        raise InputError(f"{choice.name} needs the extra {needs[1]}: pip install 'rlapps[{needs[1]}]'.")
    if choice.best_of > 1:
        raise InputError(f"{choice.name} searches by itself, and takes no best_of.")
    settings = dict(validate(choice.settings_model(scenario), choice.settings, choice.label))
    prior = _prior(choice, settings["prior"], scenario, folder, allow_pickle) if "prior" in settings else None
    return replace(choice, settings=settings, prior=prior)


def _read(label: str, scenario: Scenario, folder: Path, allow_pickle: bool) -> Choice:
    name, settings = split_name(label)
    sampling = validate(Sampling, {key: settings.pop(key) for key in Sampling.model_fields if key in settings}, label)
    choice = replace(_named(label, name, settings, scenario, folder, allow_pickle), best_of=sampling.best_of)
    if not sampling.mix:
        if "mix" not in sampling.model_fields_set and "mix_with" in sampling.model_fields_set:
            raise InputError(f"{label}: mix_with needs a share too, such as mix=0.1.")
        return choice
    partner = _prior(choice, sampling.mix_with, scenario, folder, allow_pickle)
    if choice.kind in ("solver", "bound") or partner.best_of > 1:
        raise InputError(f"{label}: only policies that act step by step can be mixed.")
    return replace(choice, mix=sampling.mix, partner=partner)


def _named(
    label: str, name: str, settings: dict[str, str], scenario: Scenario, folder: Path, allow_pickle: bool
) -> Choice:
    learners, path = plugins.installed("agents"), (folder / Path(name).expanduser()).resolve()
    if solver := scenario.domain.solvers.get(name):
        return Choice(
            label, "bound" if solver.bound else "solver", name, scenario.spec.policies.get(name, {}) | settings
        )
    if name == "pretrained" and scenario.pretrained:
        path = scenario.pretrained
    if name in scenario.rules or name in learners:
        tuned = scenario.spec.policies.get(name, {})
        return Choice(label, "rule" if name in scenario.rules else "learner", name, tuned | settings)
    if match := re.fullmatch(r"(.+\.py):(\w+)", name):
        choice = Choice(label, "function", match[2], path=(folder / Path(match[1]).expanduser()).resolve())
        return replace(choice, settings=scenario.spec.policies.get(choice.tuning_key, {}) | settings)
    if path.is_dir():
        if settings:
            raise InputError(f"The saved policy {name} takes no settings but best_of and mix.")
        return Choice(label, "saved", name, path=path, files=read_policy_files(path))
    if path.is_file() and path.suffix[1:].lower() in plugins.installed("importers"):
        if not allow_pickle:
            raise InputError(f"Loading {name} runs code that is stored in it. If you trust it, add --allow-pickle.")
        files = {"model": path.read_bytes()} | _normaliser(path, folder, settings)
        return Choice(label, "imported", path.suffix[1:].lower(), settings, path, files)
    if name == "pretrained":
        raise InputError(f"{scenario.name} ships no pretrained policy. Make one with: rlapps train {scenario.name}.")
    if name.endswith(".py"):
        raise InputError(f"Name the function too, as in {name}:my_rule.")
    if "/" in name or path.suffix:
        raise InputError(f"There is no saved policy at {name}.")
    raise unknown("policy", name, [*scenario.ready_policies, *learners])


def _normaliser(model: Path, folder: Path, settings: dict[str, str]) -> dict[str, bytes]:
    """A forgotten normaliser ruins a model without any sign, so one that lies nearby must be named or declined."""
    for key in settings.keys() - {"normaliser"}:
        raise unknown("setting", key, ["normaliser"])
    if "normaliser" not in settings:
        for nearby in [*model.parent.glob("*[nN]orm*.pkl"), *model.parent.glob("*/vecnormalize.pkl")]:
            options = f"'{model.name}[normaliser={nearby}]', or '{model.name}[normaliser=none]'"
            raise InputError(f"{nearby} may be this model's normaliser. Say which: {options}.")
    if settings.get("normaliser", "none") == "none":
        return {}
    try:
        return {"normaliser": (folder / settings["normaliser"]).read_bytes()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
