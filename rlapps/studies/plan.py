"""Turns a request into jobs, and refuses all bad input before any of them runs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import plugins
from ..errors import InputError, unknown
from ..policies.choice import Choice, choose, label_of
from ..policies.composite import Composite
from ..scenario import Scenario, anchor_file, load_scenario
from ..settings import split_name
from ..simulators.randomness import Episodes
from .jobs import Job
from .provenance import digest, domain_source, package_source, policy_inputs, scenario_inputs
from .study import Request, Study

MAX_JOBS = 100_000
IMAGE_STEPS = 50_000  # the most on the quick budget, where a CNN is trained
DEFAULT_SEEDS = {"compare": 5, "train": 1, "evaluate": 1}


@dataclass(frozen=True)
class Trial:
    """One policy, or one seed of a learner, on one scenario. A learner's test gets its policy from `train`."""

    test: Job
    train: Job | None = None

    @property
    def seeded(self) -> bool:
        """It is one of a learner's independent trainings."""
        return self.test.run is not None


@dataclass(frozen=True)
class Contest:
    """The policies that are compared on one scenario."""

    scenario: Scenario
    trials: dict[str, list[Trial]]  # by policy, in the order given
    reference: str | None  # if None, the rule that does best on validation episodes
    left_out: list[str]  # the best rule, or the rules that might be it, where they are not run
    worlds: str  # a hash of the test episodes: results can be paired where it is equal


def plan(request: Request) -> list[Contest]:
    study = request.study
    for key in (key for key, values in study.sweep.items() if not values):
        raise InputError(f"The sweep of {key} has no values.")
    if math.prod(map(len, study.sweep.values())) * len(study.scenarios) > MAX_JOBS // 10:
        raise InputError(f"The sweep has more than the limit of {MAX_JOBS // 10:,} combinations.")
    if study.tensorboard and not find_spec("tensorboard"):
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard.")
    contests: dict[str, Contest] = {}
    jobs = 0
    for name in study.scenarios:
        unswept = None if study.retrain else _load(request, name, {})
        for label, scenario in _variants(request, name):
            if label not in contests:
                contests[label] = _contest(request, scenario, unswept or scenario)
                jobs += 2 * sum(map(len, contests[label].trials.values()))
            if jobs > MAX_JOBS:
                raise InputError(f"The study has more than the limit of {MAX_JOBS:,} jobs.")
    if request.command == "train" and [len(contest.trials) for contest in contests.values()] != [1]:
        raise InputError("train takes one scenario and one learner. Use compare for more.")
    return list(contests.values())


def _variants(request: Request, name: str) -> Iterator[tuple[str, Scenario]]:
    """The scenario at each value of the sweep, and in each variant that its own settings ask for."""
    sweep = request.study.sweep
    for values in itertools.product(*sweep.values()):
        whole = _load(request, name, swept := dict(zip(sweep, values, strict=True)))
        for variant in whole.domain.variants(whole.settings) or [{}]:
            changes = ",".join(f"{key}={value}" for key, value in {**swept, **variant}.items())
            label = f"{name}[{changes}]" if changes else name
            yield label, replace(_load(request, name, {**swept, **variant}) if variant else whole, name=label)


def _load(request: Request, name: str, swept: dict[str, Any]) -> Scenario:
    study = request.study
    settings = study.settings | anchor_file(swept, request.folder)
    return load_scenario(name, settings, request.folder, study.policy_settings)


def _contest(request: Request, scenario: Scenario, training_scenario: Scenario) -> Contest:
    study, spec = request.study, scenario.spec
    available = len(scenario.instances) if scenario.instances is not None else None
    episodes = min(study.episodes or available, available) if available else study.episodes or spec.episodes
    scenario.probe(Episodes.of("test", [0]))
    choices = _choices(request, scenario)
    reference, left_out = _reference(request, scenario, choices)
    test = job_template(scenario, study.seed)
    train = test if training_scenario is scenario else job_template(training_scenario, study.seed)
    trials = {}
    for label, choice in choices.items():
        tested = replace(
            with_policy(test, choice), episodes=episodes, validate=not reference and choice.kind in ("rule", "function")
        )
        tested = replace(tested, log=study.log)
        if choice.kind != "learner":
            trials[label] = [Trial(tested)]
            continue
        if difference := training_scenario.spaces.differences(scenario.spaces):
            raise InputError(
                f"A policy trained on {training_scenario.name} does not fit {scenario.name}: {difference}."
            )
        if not study.cluster:
            choice.learner().check_device(study.device)
        runs = range(study.seeds or DEFAULT_SEEDS[request.command])
        trials[label] = learner_trials(
            tested,
            with_policy(train, replace(choice, best_of=1, mix=0.0, partner=None)),
            training_scenario,
            study,
            runs,
        )
    return Contest(scenario, trials, reference, left_out, replace(test, episodes=episodes).name)


def learner_trials(test: Job, train: Job, scenario: Scenario, study: Study, runs: Sequence[int]) -> list[Trial]:
    learner = train.policy.learner()
    if learner.needs != "episodes":
        return [Trial(test, replace(train, steps=1))]
    stated = learner.settings.steps or study.steps
    goal = scenario.spec.goal if study.budget == "quick" and not stated else None
    train = replace(
        train, steps=stated or _budget(train.policy, scenario, study.budget), goal=goal, device=study.device
    )
    return [Trial(replace(test, run=run), replace(train, run=run)) for run in runs]


def job_template(scenario: Scenario, seed: int) -> Job:
    inputs = scenario_inputs(scenario)
    source = digest([domain_source(scenario).encode(), *(path.name.encode() for path in inputs), *inputs.values()])
    return Job(scenario.name, scenario.spec, Choice("", "rule", ""), seed, inputs, source, Path.cwd())


def with_policy(job: Job, choice: Choice) -> Job:
    inputs = {path: content for one in choice.with_priors for path, content in policy_inputs(one).items()}
    code = [package_source(one.plugin_module).encode() for one in choice.with_priors]
    source = digest([job.source.encode(), *code, *inputs.values()])
    if choice.kind == "learner":  # so that `clip=0.2` and no setting at all are the same job
        choice = replace(choice, settings=choice.learner().settings.model_dump(mode="json"))
    return replace(job, policy=choice, inputs=job.inputs | inputs, source=source)


def _budget(choice: Choice, scenario: Scenario, budget: str) -> int:
    learner, spec = choice.learner(), scenario.spec
    if choice.name in spec.budgets:
        return getattr(spec.budgets[choice.name], budget)
    if isinstance(learner, Composite) and not learner.quick_steps:
        name, settings = split_name(learner.settings.learner)
        return _budget(Choice(name, "learner", name, settings), scenario, budget)
    spaces = scenario.spaces
    slowdown = 1 + spaces.choices * len(spaces.columns) / 400  # fitted to SB3 on the shipped scenarios
    quick = min((learner.quick_steps or math.inf) / slowdown, IMAGE_STEPS if spaces.image else math.inf)
    most = quick * (1 if budget == "quick" else 10)
    return min(getattr(spec.budget, budget), int(float(f"{min(most, 1e18):.2g}")))


def _choices(request: Request, scenario: Scenario) -> dict[str, Choice]:
    study, spec = request.study, scenario.spec
    known = [*scenario.ready_policies, *plugins.installed("agents")]
    for name in (name for name in (*spec.policies, *spec.budgets) if ".py:" not in name and name not in known):
        raise InputError(f"{scenario.name}: {unknown('policy', name, known)}")
    rules = list(dict.fromkeys([*scenario.default_rules, *filter(None, [spec.reference])]))
    defaults = {"evaluate": rules, "train": [spec.learner], "compare": [*rules, *(spec.lineup or [spec.learner])]}
    wanted: list[Any] = list(study.policies) or defaults[request.command]
    if study.reference is not None and study.reference not in wanted and study.reference not in map(label_of, wanted):
        wanted = [*wanted, study.reference]
    if study.weights:
        wanted = [
            one
            for typed in wanted
            for one in _weighted(typed, choose(typed, scenario, request.folder, request.allow_pickle), study)
        ]
    choices: dict[str, Choice] = {}
    for typed in dict.fromkeys(wanted):
        choice = choose(typed, scenario, request.folder, request.allow_pickle)
        if choice.label in choices:
            raise InputError(f"Two policies are called {choice.label!r}. Give each function a name of its own.")
        if request.command == "evaluate" and choice.kind == "learner" and choice.learner().needs == "episodes":
            raise InputError(f"{choice.name} is a learner, and evaluate never trains. Use compare, or train it first.")
        if request.command == "train" and choice.kind != "learner":
            raise InputError(
                f"{choice.label} learns nothing ahead of its test, so there is nothing to train. Use evaluate."
            )
        choices[choice.label] = choice
    return choices


def _weighted(typed: Any, choice: Choice, study: Study) -> list[Any]:
    if choice.kind != "learner" or choice.learner().needs != "episodes" or choice.learner().trades_off:
        return [typed]
    return [f"weighted[learner={typed},weights={','.join(f'{w:g}' for w in weights)}]" for weights in study.weights]


def _reference(request: Request, scenario: Scenario, choices: dict[str, Choice]) -> tuple[str | None, list[str]]:
    best, named = scenario.spec.reference, request.study.reference
    contenders = [best] if best else [name for name in scenario.default_rules if name != "random"]
    left_out = [name for name in contenders if name not in choices]
    rivals = [label for label, choice in choices.items() if choice.kind != "bound"]
    if not rivals or (named is not None and label_of(named) not in rivals):
        raise InputError("A bound plays by easier rules, so it cannot be the reference. Name a policy beside it.")
    if named is not None:
        return label_of(named), left_out
    if left_out or (not contenders and "random" not in choices):
        return rivals[0], left_out
    return best, []
