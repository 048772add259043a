"""A team's batch as its members see it, so that any learner for one agent can train them.

A member that is out stays in the episode until the team's ends, and earns nothing.
"""

import threading
from collections.abc import Callable

import numpy as np

from rlapps import Array, Batch, Episodes, Spaces

OUTCOME = ("elapsed", "terminated", "truncated")


class AllMembers(Batch):
    """A row for each member of each team. With `central`, they earn the team's reward, and a critic sees them all."""

    def __init__(self, batches: Callable[[int], Batch], spaces: Spaces, size: int, central: bool) -> None:
        self.members, self.central = spaces.choices, central
        others = [f"{column}+{step}" for step in range(1, self.members) for column in spaces.columns]
        super().__init__(spaces.member.with_hidden(others * central), size)
        self.team = batches(-(-size // self.members))
        self._scale = 1 / np.maximum(np.array(spaces.member_levels or 1) - 1, 1)

    def start(self, rows: Array, episodes: Episodes) -> None:
        """A team restarts with its first member."""
        leading = rows % self.members == 0
        self.team.reset(rows[leading] // self.members, episodes.take(leading))
        self._show()

    def advance(self, actions: Array) -> None:
        team = self.team
        team.step(np.resize(actions, (team.size, self.members)))
        self.reward[:] = (team.reward.repeat(self.members) if self.central else team.member_rewards.ravel())[
            : self.size
        ]
        for name in OUTCOME:
            self.status[name] = team.status[name].repeat(self.members)[: self.size]
        self.terminated |= self.live & ~(team.live | team.truncated).repeat(self.members)[: self.size]
        self._show()

    def _show(self) -> None:
        rows = self.team.observation.candidates * self.team.observation.mask[..., None]
        self.observation.context[:] = rows.reshape(-1, rows.shape[2])[: self.size]
        if self.central:
            others = np.concatenate(
                [np.roll(rows * self._scale, -step, axis=1) for step in range(1, self.members)], axis=2
            )
            self.hidden[:] = others.reshape(-1, others.shape[2])[: self.size]


class Stopped(Exception):
    """Another member's training has failed."""


class Relay:
    """Lets threads run strictly in turn, so that their trainings repeat exactly."""

    def __init__(self, members: int) -> None:
        self._batons, self.stopped = [threading.Semaphore(member == 0) for member in range(members)], False

    def wait(self, member: int) -> None:
        self._batons[member].acquire()
        if self.stopped:
            raise Stopped

    def hand_on(self, member: int) -> None:
        self._batons[(member + 1) % len(self._batons)].release()

    def stop(self) -> None:
        self.stopped = True
        for baton in self._batons:
            baton.release()


class OneMember(Batch):
    """One member's view of a batch that the others' trainings share. The last to make each call carries it out."""

    def __init__(self, team: Batch, actions: Array, member: int, relay: Relay) -> None:
        super().__init__(team.spaces.member, team.size)
        self.team, self.actions, self.member, self.relay = team, actions, member, relay

    def _together(self, work: Callable[[], None]) -> None:
        if self.member == self.team.spaces.choices - 1:
            work()
        self.relay.hand_on(self.member)
        self.relay.wait(self.member)
        _, rows, present = self.team.observation
        self.observation.context[:] = rows[:, self.member] * present[:, self.member, None]

    def start(self, rows: Array, episodes: Episodes) -> None:
        self._together(lambda: self.team.reset(rows, episodes))

    def advance(self, actions: Array) -> None:
        self.actions[:, self.member] = actions
        self._together(lambda: self.team.step(self.actions))
        self.reward[:] = self.team.member_rewards[:, self.member]
        for name in OUTCOME:
            self.status[name] = self.team.status[name]
