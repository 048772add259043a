"""Runs a plan's jobs, keeps each outcome as soon as it comes, and skips those that are kept already."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ..errors import JobError
from ..policies.saved import DESCRIPTION, WEIGHTS
from .executors import Submit
from .folder import RunFolder
from .jobs import Job, Outcome
from .plan import Trial


class Runner:
    def __init__(self, folder: RunFolder, submit: Submit, show_progress: bool) -> None:
        self.folder, self.submit = folder, submit
        self.failures: dict[str, str] = {}  # by job name
        self.reused = 0
        self._finished: set[str] = set()
        self._running: dict[Future[Outcome], Job] = {}
        self._bars: dict[str, TaskID] = {}
        self._console = Console(stderr=True, quiet=not show_progress, markup=False, highlight=False)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(),
            console=self._console, transient=True, disable=not (show_progress and self._console.is_terminal),
        )  # fmt: skip

    def start(self, trials: list[Trial]) -> None:
        """Submits what can run at once. Trainings go first: the short tests then fill the gaps at the end."""
        trainings = {trial.train.name: trial.train for trial in trials if trial.train}
        self._tests_of: dict[str, list[Trial]] = {name: [] for name in trainings}
        self._overall = self._progress.add_task("All jobs", total=len(trials) + len(trainings))
        for job in trainings.values():
            self._start(job)
        for trial in trials:
            if trial.train:
                self._tests_of[trial.train.name].append(trial)
            else:
                self._start(trial.test)

    def finish(self) -> None:
        tests_of = self._tests_of
        with self._progress:
            while tests_of or self._running:
                for name in tests_of.keys() & (self._finished | self.failures.keys()):
                    for trial in tests_of.pop(name):
                        if name in self._finished:
                            self._start(self.test_job(trial))
                # With a time-out, so that Ctrl-C gets through on every platform.
                for future in wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                    self._collect(self._running.pop(future), future)
        if self.reused:
            self._console.print(f"Reused {self.reused} finished jobs from {self.folder.path}.", soft_wrap=True)

    def run(self, job: Job) -> Outcome | None:
        """One more job, after the plan's. None if it fails."""
        self._start(job)
        for future in wait(self._running).done:
            self._collect(self._running.pop(future), future)
        return None if job.name in self.failures else self.folder.outcome(job.name)

    def failure(self, trial: Trial) -> str | None:
        if trial.train and trial.train.name in self.failures:
            return self.failures[trial.train.name]
        return self.failures.get(self.test_job(trial).name)

    def test_job(self, trial: Trial) -> Job:
        """The trial's test, with the trained policy in the learner's place."""
        if not trial.train:
            return trial.test
        trained = self.folder.outcome(trial.train.name)
        files = {name: trained[name] for name in (DESCRIPTION, WEIGHTS)}
        saved = replace(trial.test.policy, kind="saved", name="", settings={}, path=None, prior=None, files=files)
        return replace(trial.test, policy=saved)

    def _start(self, job: Job) -> None:
        if job.name in self._bars or job.name in self._finished:  # the same job under another label
            self._progress.advance(self._overall)
        elif job.reusable and self.folder.has(job.name):
            self._finished.add(job.name)
            self.reused += 1
            self._progress.advance(self._overall)
        else:
            bar = self._bars[job.name] = self._progress.add_task(job.title, total=1, visible=False, start=False)

            def show(fraction: float) -> None:
                self._progress.start_task(bar)
                self._progress.update(bar, completed=fraction, visible=True)

            self._running[self.submit(replace(job, checkpoint=self.folder.checkpoint(job.name)), show)] = job

    def _collect(self, job: Job, future: Future[Outcome]) -> None:
        self._progress.remove_task(self._bars[job.name])
        self._progress.advance(self._overall)
        try:
            outcome = future.result()
        except OSError:  # a full disk would fail every other job too
            raise
        except Exception as error:
            self.failures[job.name] = str(error) if isinstance(error, JobError) else f"{type(error).__name__}: {error}"
            return
        self.folder.keep(job.name, outcome)
        self._finished.add(job.name)
        if job.steps and not self._console.is_terminal:
            self._console.print(f"{job.title}: done.", soft_wrap=True)
