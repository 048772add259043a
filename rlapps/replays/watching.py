"""`rlapps watch`: a GIF of one test episode, with policies side by side on the same clock."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..api import prepare
from ..errors import InputError
from ..evaluation import play
from ..files import file_name, write_atomically
from ..policies.choice import Choice
from ..policies.policy import Policy
from ..scenario import Scenario, load_scenario
from ..simulators.gym_env import GymSimulator
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array
from ..studies.jobs import run_job
from ..studies.plan import Trial

MOST_POLICIES, MOST_FRAMES = 6, 1000
FRAME_MILLISECONDS, LAST_MILLISECONDS = 200, 1500


def watch(
    scenario: str | Path, policies: Any = None, output: str | Path | None = None, episode: int | None = None,
    worst: bool = False, frames: int = 60, start: float | None = None, duration: float | None = None, **options: Any,
) -> Path:  # fmt: skip
    """Films test episode `episode`, or with `worst` the first policy's worst. By default the policy is the best rule.

    `start` and `duration` choose a stretch of simulated time. The options are `settings`, `episodes`, `seed` and
    `allow_pickle`.
    """
    output = Path(output or f"{file_name(Path(str(scenario)).stem)}.gif").expanduser()
    if output.suffix.lower() != ".gif" or output.is_dir():
        raise InputError(f"-o takes a .gif file, not {output}.")
    if worst and episode is not None:
        raise InputError("Give --worst or --episode, not both.")
    if not (
        2 <= frames <= MOST_FRAMES and 0 <= (start or 0) < math.inf and (duration is None or 0 < duration < math.inf)
    ):
        raise InputError(f"A film has 2 to {MOST_FRAMES:,} frames, a start of 0 or more, and a duration above 0.")
    if not policies:
        loaded = load_scenario(scenario, options.get("settings"))
        policies = loaded.spec.reference or loaded.default_rules[-1]
    request, contests, _ = prepare("evaluate", scenario, policies, options)
    (contest, *others), seed = contests, request.study.seed
    if others or len(contest.trials) > MOST_POLICIES:
        raise InputError(f"watch takes one scenario, and at most {MOST_POLICIES} policies.")
    world, trials = contest.scenario, [trials[0] for trials in contest.trials.values()]
    if not 0 <= (episode or 0) < (limit := len(world.instances or ()) or 2**62):
        raise InputError(
            f"The test episodes are numbered from 0{f' to {limit - 1}' * bool(world.instances)}, not {episode}."
        )
    players = {trial.test.policy.label: _player(trial, world) for trial in trials}
    if worst:
        scores = play(
            world, next(iter(players.values())), Episodes.of("test", range(trials[0].test.episodes), seed)
        ).rows
        episode = int(np.argmin(world.primary.sign * scores[world.primary.name]))
    chosen = Episodes.of("test", [episode or 0], seed)

    ends = [max(time for time, _ in _steps(world, policy, chosen)) for policy in players.values()]
    first, length = world.domain.clip(world.settings) if world.domain.clip else (0, math.inf)
    first = start if start is not None else first * (first < max(ends))
    if first and first >= max(ends):
        raise InputError(f"The episode ends at time {max(ends):g}, before the start of {first:g}.")
    times = np.linspace(first, min(first + (duration or length), max(ends)), frames)
    name = world.instances[episode or 0] if world.instances else f"episode {episode or 0}"
    world = _rendering(world)
    films = [film_of(world, policy, chosen, times, f"{label[-40:]} on {name}") for label, policy in players.items()]
    write_atomically(output, animation(films))
    return output


def _player(trial: Trial, scenario: Scenario) -> Policy:
    choice = trial.test.policy
    if trial.train:  # a bandit, or dynamic programming, which need no training episodes
        choice = Choice(choice.label, "saved", "", files=run_job(trial.train))
    if not isinstance(policy := choice.policy(scenario), Policy):
        raise InputError(f"{choice.label} solves a whole episode at once, so there are no steps to watch.")
    return policy


def _rendering(scenario: Scenario) -> Scenario:
    """A Gymnasium env draws itself, if it can."""
    simulator = scenario.domain.simulator
    if not isinstance(simulator, GymSimulator):
        return scenario
    return replace(scenario, domain=replace(scenario.domain, simulator=simulator.rendering(scenario.settings)))


def _steps(scenario: Scenario, policy: Policy, episode: Episodes) -> Iterator[tuple[float, Any]]:
    """The time and the batch, at the start and after each step."""
    batch, row, time = scenario.batch(1, episode), np.zeros(1, np.int64), 0.0
    policy.attach(scenario, batch, episode)
    batch.reset(row, episode)
    policy.begin(episode.keys)
    actions = batch.spaces.blank_actions(1)
    yield time, batch
    while batch.live[0]:
        actions[:] = policy.act(batch.observation, row)
        batch.step(actions)
        if policy.online:
            policy.observe(row, actions, batch.reward_parts() if policy.by_objective else batch.reward)
        yield (time := time + batch.elapsed[0]), batch


def film_of(
    scenario: Scenario, policy: Policy, episode: Episodes, times: Array, title: str, scored: bool = True
) -> list[Array]:
    """For each time, the first state at or after it, or else the last."""
    from .frames import frame  # matplotlib is slow to import

    pictures: list[Array] = []
    for time, batch in _steps(scenario, policy, episode):
        due = int(np.searchsorted(times, time + 1e-9, side="right")) if batch.live[0] else len(times)
        if due > len(pictures):
            score = f", return {batch.status['total'][0]:,.6g}" * scored
            caption = f"{title}\ntime {time:,.5g}{score}{'' if batch.live[0] else ', ended'}"
            pictures += [frame(scenario.domain, batch, 0, caption)] * (due - len(pictures))
        if len(pictures) == len(times):
            break
    return pictures


def animation(films: list[list[Array]]) -> bytes:
    """A GIF of the films side by side."""
    from PIL import Image

    across, images, last = min(len(films), 2 + (len(films) > 4)), [], list[int]()
    for pictures in zip(*films, strict=True):
        if last != (last := list(map(id, pictures))):  # an episode may have fewer steps than the film has frames
            panels = [*pictures, *[np.full_like(pictures[0], 255)] * (-len(pictures) % across)]
            rows = [np.hstack(panels[at : at + across]) for at in range(0, len(panels), across)]
            images.append(Image.fromarray(np.vstack(rows)).quantize(method=Image.Quantize.FASTOCTREE))
    lengths = [FRAME_MILLISECONDS] * (len(images) - 1) + [LAST_MILLISECONDS]
    images[0].save(
        buffer := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=images[1:],
        duration=lengths if images[1:] else lengths[0],
        loop=0,
    )
    return buffer.getvalue()
