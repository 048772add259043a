"""Q-learning for reward machines (Toro Icarte et al., 2018); in a team, each member has its own values."""

from typing import Any

import numpy as np

from rlapps import Array, RewardMachine, Scenario, Spaces, TeamPolicy, Training, setting

from ..dynamic_programming.learners import TablePolicy
from ..experience import Stream
from ..tabular.tables import TableLearner, TableSettings, explore, greedy_table, numbered


class QrmSettings(TableSettings):
    shaping: float = setting(
        1, "Scales a machine state's first values, for each further transition to a reward", gt=0, le=1
    )


def nearness(machine: RewardMachine, shaping: float) -> Array:
    """A potential for each state (Camacho et al., 2019). As first values, it draws exploration on through the task."""
    potential = np.where((machine.rewards > 0).any(1), 1.0, 0.0)
    for _ in machine.states:
        potential = np.maximum(potential, shaping * potential[machine.following].max(1))
    return np.where(potential, potential, 1)


class QRM(TableLearner):
    """Learns from each step what it would have meant in every state of the task's reward machine."""

    Settings = QrmSettings
    actions, observations, masks = ("discrete", "team"), ("finite", "candidates"), False
    search = {"step_size": (0.05, 1.0), "epsilon": (0.01, 0.5)}

    def misfit(self, scenario: Scenario) -> str:
        return super().misfit(scenario) or "it needs a task with a reward machine" * (not scenario.sample_batch.machine)

    def policy(self, spaces: Spaces) -> Any:
        if spaces.options:
            return TeamPolicy([TablePolicy(spaces.member) for _ in range(spaces.choices)], spaces)
        return TablePolicy(spaces)

    def train(self, training: Training) -> None:
        settings, policy, team = self.settings, self.policy(training.spaces), bool(training.spaces.options)
        own, tables = (training.spaces.member, policy.policies) if team else (training.spaces, [policy])
        stream, discount, members = (
            Stream(training, settings.envs),
            np.exp(-settings.rate(training)),
            np.arange(len(tables)),
        )
        batch, stages = stream.batch, own.levels[-1]
        machine = batch.machine
        assert machine
        fields = batch.observation.candidates if team else batch.observation.context[:, None]
        values = np.full((len(tables), np.prod(own.levels[:-1]), stages, own.choices), float(settings.initial))
        values *= nearness(machine, settings.shaping)[:, None]
        training.begin(policy)
        while training.running:
            rng = training.rng()
            for _ in (rounds := self.rounds(training)):
                places, stage = np.divmod(numbered(fields, own.levels), stages)  # (envs, members)
                actions = explore(values[members, places, stage], settings.epsilon, rng)
                ended = stream.step(actions if team else actions[:, 0])
                reached, real = np.divmod(numbered(fields, own.levels), stages)
                following, rewards = machine.following.T[batch.events, None], machine.rewards.T[batch.events, None]
                going_on = ~machine.final[following] & ~(batch.terminated & ~machine.final[real[:, 0]])[:, None, None]
                targets = rewards + discount * going_on * values[members[:, None], reached[..., None], following].max(
                    -1
                )
                old = values[members, places, :, actions]
                values[members, places, :, actions] = old + self.step_size(training) * (targets - old)
                if len(ended):
                    stream.restart(ended)
            for table, learned in zip(tables, values, strict=True):
                table.load(greedy_table(learned.reshape(-1, own.choices)))
            training.advance(len(rounds) * settings.envs)
