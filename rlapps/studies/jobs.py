"""A job trains one learner or tests one policy. It is plain data, and so is its outcome."""

import contextlib
import io
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..domain import EXACT_RETURN
from ..errors import JobError
from ..evaluation import play
from ..exact import exact_return
from ..logs.recording import Recorder, tidy
from ..policies.choice import Choice
from ..policies.policy import Policy
from ..policies.saved import ATTACHED, pack_policy
from ..scenario import Scenario, ScenarioSpec
from ..simulators.randomness import Episodes, Split, root_key
from .provenance import digest, versions

Outcome = dict[str, bytes]  # files by name; `facts.json` is always among them


@dataclass(frozen=True)
class Job:
    scenario: str
    spec: ScenarioSpec
    policy: Choice
    seed: int  # the root seed
    inputs: dict[Path, bytes]  # the user's files as they were when the study was planned
    source: str  # a hash of those, and of the code that will run
    folder: Path  # the working folder, which relative paths in the user's code start from
    run: int | None = None  # which of a learner's independent trainings
    steps: int = 0  # if above 0, the job trains
    episodes: int = 0  # if above 0, it tests
    split: Split = "test"
    first: int = 0  # the number of its first episode
    validate: bool = False  # it also scores the policy on validation episodes
    log: bool = False  # it also writes down every step
    goal: float | None = None  # the training may end early on reaching it
    device: str = "cpu"
    checkpoint: Path | None = None

    @cached_property
    def name(self) -> str:
        """A hash of all that the outcome depends on."""
        learning = (
            {"discount_rate", "validation_episodes"} if self.steps or self.validate or self.policy.prior else set()
        )
        spec = self.spec.model_dump(mode="json", include={"domain", "settings", *learning})
        policy = [[one.kind, one.name, one.settings, one.best_of, one.mix] for one in self.policy.with_priors]
        files = [content for choice in self.policy.with_priors for content in choice.files.values()]
        facts = [
            spec,
            policy,
            self.seed,
            self.source,
            self.run,
            self.steps,
            self.episodes,
            self.split,
            self.first,
            self.validate,
            self.log,
            self.goal,
            self.device,
        ]
        return digest([json.dumps([facts, versions()], sort_keys=True).encode(), *files])

    @property
    def reusable(self) -> bool:
        """A function in memory may depend on anything, so its results are never reused."""
        return self.policy.function is None

    @property
    def title(self) -> str:
        seed = "" if self.run is None else f", seed {self.run}"
        return f"{'Training' if self.steps else 'Testing'} {self.policy.label}{seed} on {self.scenario}"


def run_job(job: Job, on_progress: Callable[[float], None] = lambda fraction: None) -> Outcome:
    # For users' code that draws from the global generators: it should not depend on which job ran here before.
    random.seed(key := int(root_key(job.seed, "train", job.run or 0)))
    np.random.seed(key >> 32)
    with _with_inputs(job) as job:
        scenario = Scenario.build(job.scenario, job.spec)
        started = time.monotonic()
        outcome, facts = (_train if job.steps else _test)(job, scenario, on_progress)
    return outcome | {"facts.json": json.dumps(facts | {"wall_seconds": time.monotonic() - started}).encode()}


def _train(job: Job, scenario: Scenario, on_progress: Callable[[float], None]) -> tuple[Outcome, dict[str, Any]]:
    learner = job.policy.learner()
    learner.check_device(job.device)
    training = job.policy.training(
        scenario, job.steps, seed=job.seed, run=job.run or 0, device=job.device, checkpoint=job.checkpoint,
        on_progress=on_progress, goal=job.goal,
    )  # fmt: skip
    learner.train(training)
    if training.running:
        raise JobError(f"The learner stopped after {training.done:,} of {job.steps:,} steps.")
    notes = {"trained_on": job.scenario, "steps": training.done}
    facts: dict[str, Any] = {"steps": training.done, "cpu_seconds": training.cpu_seconds, "score": training.best_score}
    training.policy.load(training.best)
    facts |= {"series": training.series, "curve": training.curve, "words": training.policy.describe()}
    attached = {ATTACHED + name: array for name, array in scenario.domain.attachments(scenario.settings).items()}
    return pack_policy(
        job.policy.name, learner, scenario.spaces, training.policy.saved_arrays() | attached, **notes
    ), facts


def _test(job: Job, scenario: Scenario, on_progress: Callable[[float], None]) -> tuple[Outcome, dict[str, Any]]:
    policy = job.policy.policy(scenario)
    started = time.process_time()
    episodes = Episodes.of(job.split, job.first + np.arange(job.episodes), job.seed)
    recorder = Recorder() if job.log and isinstance(policy, Policy) else None
    played = play(scenario, policy, episodes, job.split == "test", on_progress, recorder)
    facts = {"steps": int(played.rows["steps"].sum()), "cpu_seconds": time.process_time() - started}
    if job.validate:
        episodes = Episodes.of("validation", range(job.spec.validation_episodes), job.seed)
        facts["score"] = play(scenario, policy, episodes).rows[scenario.primary.name].mean()
    if scenario.model and job.split == "test":  # tuning reads the primary metric alone
        exact = exact_return(scenario.model, scenario.spaces, policy) if isinstance(policy, Policy) else np.nan
        played.rows[EXACT_RETURN.name] = np.full(job.episodes, exact)
    series = {name: values.tolist() for name, values in played.series.items()}
    tables = {"episodes": played.rows} | {f"tables/{name}": table for name, table in played.tables.items()}
    tables |= {"log": tidy(recorder.log())} if recorder else {}
    return {name: _pack(table) for name, table in tables.items()}, facts | {
        "stochastic": policy.stochastic,
        "series": series,
        "words": played.words,
    }


def _pack(columns: dict[str, Any]) -> bytes:
    plain = [column.astype(str) if column.dtype == object else column for column in columns.values()]
    kinds = [(name, column.dtype) for name, column in zip(columns, plain, strict=True)]
    np.save(buffer := io.BytesIO(), np.rec.fromarrays(plain, kinds), allow_pickle=False)
    return buffer.getvalue()


def unpack(table: bytes) -> Any:
    return np.load(io.BytesIO(table), allow_pickle=False)


@contextlib.contextmanager
def _with_inputs(job: Job) -> Iterator[Job]:
    """Where the user's files are absent (on a cluster) or have been edited since, the job runs on its own copies."""
    if all(path.is_file() and path.read_bytes() == content for path, content in job.inputs.items()):
        with contextlib.chdir(job.folder if job.folder.is_dir() else "."):
            yield job
        return
    with tempfile.TemporaryDirectory(prefix="rlapps-") as root:

        def copy_of(path: Path) -> Path:
            return Path(root, *path.parts[1:])

        for path, content in job.inputs.items():
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(content)
        copy_of(job.folder).mkdir(parents=True, exist_ok=True)
        known = {str(place) for path in job.inputs for place in (path, path.parent)}

        def moved(value: Any) -> Any:
            return str(copy_of(Path(value))) if isinstance(value, str) and value in known else value

        settings = {key: moved(value) for key, value in job.spec.settings.items()}
        spec = job.spec.model_copy(update={"domain": moved(job.spec.domain), "settings": settings})

        def relocated(choice: Choice) -> Choice:
            prior, partner = (part and relocated(part) for part in (choice.prior, choice.partner))
            return replace(choice, path=choice.path and copy_of(choice.path), prior=prior, partner=partner)

        with contextlib.chdir(copy_of(job.folder)):
            yield replace(job, spec=spec, policy=relocated(job.policy))
