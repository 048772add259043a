"""What the user asks for: from a command, a Python call or a study file, all with the same keys."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from ..files import read_toml
from ..scenario import MAX_EPISODES, anchor_file
from ..settings import Settings, setting, validate
from .typed_commands import command_line

Command = Literal["evaluate", "train", "compare"]


class Study(Settings):
    UNSPLIT = ("scenarios", "policies")

    scenarios: tuple[str, ...] = setting(..., "The scenarios", min_length=1)
    policies: tuple[Any, ...] = setting((), "The policies; by default each scenario's own")
    settings: dict[str, Any] = setting({}, "Settings for every scenario")
    policy_settings: dict[str, dict[str, Any]] = setting({}, "Settings for each learner or rule, by name")
    sweep: dict[str, list[Any]] = setting({}, "Settings with several values; every combination is tested")
    weights: list[list[float]] = setting([], "Each learner is trained once for each of these weights of the objectives")
    retrain: bool = setting(True, "False trains once, without the sweep, and tests that policy at every value")
    episodes: int | None = setting(None, "Test episodes", gt=0, le=MAX_EPISODES)
    seeds: int | None = setting(None, "Independent trainings of each learner", gt=0, le=1000)
    seed: int = setting(0, "The root seed", ge=0, lt=2**63)
    budget: Literal["quick", "full"] = setting("quick", "Which of the scenario's budgets to train on")
    steps: int | None = setting(None, "Training steps, in place of the budget", gt=0)
    reference: Any = setting(None, "The policy that the others are compared with")
    margin: float | None = setting(None, "A difference in the primary metric that is too small to matter", ge=0)
    # The rest says how to run it, and does not change what is asked.
    out: Path | None = setting(None, "The run folder")
    workers: int | None = setting(None, "Jobs at a time; by default one for each core", gt=0, le=1024)
    time_limit: float = setting(4 * 3600, "The longest that one job may take", "seconds", gt=0, le=4_000_000)
    device: str = setting("cpu", "Where the torch learners train")
    cluster: str | None = setting(None, "The address of a Dask scheduler")
    log: bool = setting(False, "Also write every test step, with its action's probability, for `estimate`")
    tensorboard: bool = setting(False, "Also write learning curves for TensorBoard")


class Request(Settings):
    """A study, with what was typed to ask for it."""

    command: Command
    study: Study
    folder: Path  # paths in the study are relative to this
    name: str
    typed: str  # the command that repeats it
    allow_pickle: bool


def read_request(command: Command, targets: Sequence[str], options: Mapping[str, Any]) -> Request:
    """`targets` are scenarios, or one study file; `options` that are not None override the file's."""
    options = {key: value for key, value in options.items() if value is not None}
    typed = command_line(command, targets, options)
    allow_pickle = options.pop("allow_pickle", False)  # consent is never taken from a file
    options["settings"] = anchor_file(options.get("settings", {}), Path.cwd())
    files = [Path(target).expanduser() for target in targets if target.lower().endswith(".toml")]
    studies = {path: values for path in files if "scenarios" in (values := read_toml(path))}
    values, folder, owner = {"scenarios": list(targets)} | options, Path.cwd(), f"rlapps {command}"
    if studies:
        if len(targets) > 1:
            raise InputError("A study file must be the only target: list the other scenarios inside it.")
        ((path, written),) = studies.items()
        folder, owner = path.resolve().parent, str(path)
        stated = validate(Study, written, owner)
        for key in stated.sweep.keys() & stated.settings.keys():
            raise InputError(f"{path}: {key} is both in [settings] and in [sweep].")
        sweep = {key: values for key, values in stated.sweep.items() if key not in options["settings"]}
        values = written | {"sweep": sweep} | ({"out": folder / stated.out} if stated.out else {}) | options
        values["settings"] = anchor_file(stated.settings, folder) | options["settings"]
    stems = [Path(target).stem if target.endswith((".py", ".toml")) else target for target in targets]
    name = "+".join(stems) + {"evaluate": "-evaluation", "train": "-policy", "compare": ""}[command]
    study = validate(Study, values, owner)
    return Request(command=command, study=study, folder=folder, name=name, typed=typed, allow_pickle=allow_pickle)
