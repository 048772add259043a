"""Does a learned policy beat the best rule? The public names, imported on first use so that start-up stays fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .plugins import register_scenarios

if TYPE_CHECKING:
    from .api import compare as compare
    from .api import evaluate as evaluate
    from .api import train as train
    from .checks.suite import check as check
    from .domain import Domain as Domain
    from .domain import Metric as Metric
    from .domain import Solver as Solver
    from .envs import make as make
    from .envs import make_vec as make_vec
    from .errors import InputError as InputError
    from .errors import JobError as JobError
    from .errors import unknown as unknown
    from .explaining import explain as explain
    from .files import read_text as read_text
    from .files import refuse_large as refuse_large
    from .inputs.cells import plain as plain
    from .inputs.graphs import node_positions as node_positions
    from .inputs.graphs import read_graph as read_graph
    from .inputs.tables import Table as Table
    from .inputs.tables import is_table as is_table
    from .inputs.tables import read_table as read_table
    from .logs.estimation import estimate as estimate
    from .logs.log import Log as Log
    from .logs.reading import read_log as read_log
    from .merging import load_results as load_results
    from .policies.composite import Composite as Composite
    from .policies.composite import CompositeSettings as CompositeSettings
    from .policies.composite import Lesson as Lesson
    from .policies.composite import make_learner as make_learner
    from .policies.learner import Learner as Learner
    from .policies.learner import LearnerSettings as LearnerSettings
    from .policies.learner import LogLearner as LogLearner
    from .policies.learner import LogSettings as LogSettings
    from .policies.policy import Policy as Policy
    from .policies.policy import Solution as Solution
    from .policies.policy import TrainedPolicy as TrainedPolicy
    from .policies.rules import Fields as Fields
    from .policies.rules import batched as batched
    from .policies.rules import by_chance as by_chance
    from .policies.saved import load_policy as load_policy
    from .policies.solvers import Problem as Problem
    from .policies.team import TeamPolicy as TeamPolicy
    from .policies.training import Training as Training
    from .replays.judging import pairs as pairs
    from .replays.watching import watch as watch
    from .reports.fronts import undominated as undominated
    from .results import Results as Results
    from .reward_machine import RewardMachine as RewardMachine
    from .scenario import Scenario as Scenario
    from .settings import Settings as Settings
    from .settings import setting as setting
    from .simulators.batch import Batch as Batch
    from .simulators.compiler import jit as jit
    from .simulators.compiler import lean_jit as lean_jit
    from .simulators.compiler import record_type as record_type
    from .simulators.compiler import squash as squash
    from .simulators.finite import FiniteKernel as FiniteKernel
    from .simulators.finite import FiniteModel as FiniteModel
    from .simulators.graph_spaces import Graph as Graph
    from .simulators.graph_spaces import GraphSpaces as GraphSpaces
    from .simulators.kernel import Kernel as Kernel
    from .simulators.randomness import Episodes as Episodes
    from .simulators.randomness import normal as normal
    from .simulators.randomness import uniform as uniform
    from .simulators.simpy_model import SimPyModel as SimPyModel
    from .simulators.spaces import Array as Array
    from .simulators.spaces import Observation as Observation
    from .simulators.spaces import Spaces as Spaces
    from .simulators.wrapper import Wrapper as Wrapper
    from .studies.tuning import tune as tune
    from .team_envs import make_team as make_team

_MODULES = {
    "api": ["compare", "evaluate", "train"],
    "checks.suite": ["check"],
    "domain": ["Domain", "Metric", "Solver"],
    "envs": ["make", "make_vec"],
    "errors": ["InputError", "JobError", "unknown"],
    "explaining": ["explain"],
    "files": ["read_text", "refuse_large"],
    "inputs.cells": ["plain"],
    "inputs.graphs": ["node_positions", "read_graph"],
    "inputs.tables": ["Table", "is_table", "read_table"],
    "logs.estimation": ["estimate"],
    "logs.log": ["Log"],
    "logs.reading": ["read_log"],
    "merging": ["load_results"],
    "policies.composite": ["Composite", "CompositeSettings", "Lesson", "make_learner"],
    "policies.learner": ["Learner", "LearnerSettings", "LogLearner", "LogSettings"],
    "policies.policy": ["Policy", "Solution", "TrainedPolicy"],
    "policies.rules": ["Fields", "batched", "by_chance"],
    "policies.saved": ["load_policy"],
    "policies.solvers": ["Problem"],
    "policies.team": ["TeamPolicy"],
    "policies.training": ["Training"],
    "replays.judging": ["pairs"],
    "replays.watching": ["watch"],
    "reports.fronts": ["undominated"],
    "results": ["Results"],
    "reward_machine": ["RewardMachine"],
    "scenario": ["Scenario"],
    "settings": ["Settings", "setting"],
    "simulators.batch": ["Batch"],
    "simulators.compiler": ["jit", "lean_jit", "record_type", "squash"],
    "simulators.finite": ["FiniteKernel", "FiniteModel"],
    "simulators.graph_spaces": ["Graph", "GraphSpaces"],
    "simulators.kernel": ["Kernel"],
    "simulators.randomness": ["Episodes", "normal", "uniform"],
    "simulators.simpy_model": ["SimPyModel"],
    "simulators.spaces": ["Array", "Observation", "Spaces"],
    "simulators.wrapper": ["Wrapper"],
    "studies.tuning": ["tune"],
    "team_envs": ["make_team"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'rlapps' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOME[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__


register_scenarios()
