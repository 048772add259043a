"""Three ways to train a team with a learner for one agent."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

from rlapps import Array, Batch, Composite, Lesson, Scenario, Spaces, TeamPolicy, TrainedPolicy, Training, make_learner

from .views import AllMembers, OneMember, Relay, Stopped


class TeamLearner(Composite):
    actions, masks = ("team",), False

    def inner_spaces(self, spaces: Spaces) -> Spaces:
        return spaces.member


class Shared(TeamLearner):
    """One policy for all members, which learns from each one's own reward."""

    central = False

    def policy(self, spaces: Spaces) -> TeamPolicy:
        return TeamPolicy([super().policy(spaces)], spaces)

    def train(self, training: Training) -> None:
        spaces = training.spaces
        self.teach(
            Lesson(
                training,
                lambda size: AllMembers(training.batch, spaces, size, self.central),
                lambda policy: training.begin(TeamPolicy([policy], spaces)),
            )
        )


class CentralCritic(Shared):
    """One policy that earns the team's reward, with a critic that sees all members: MAPPO, or with a3c its A2C form."""

    central = True


class Independent(TeamLearner):
    """Each member has a learner of its own, to which the others are part of the world."""

    def policy(self, spaces: Spaces) -> TeamPolicy:
        return TeamPolicy([self.inner.policy(spaces.member) for _ in range(spaces.choices)], spaces)

    def misfit(self, scenario: Scenario) -> str:
        alone = dict(self.inner.settings).keys() & {"threads", "pairs", "rollouts"}
        return super().misfit(
            scenario
        ) or "its learners must step together, as ppo, dqn and the tabular ones do" * bool(alone)

    def train(self, training: Training) -> None:
        members, relay = training.spaces.choices, Relay(training.spaces.choices)
        teams: list[tuple[Batch, Array]] = []
        policies: list[TrainedPolicy] = []

        def begin(policy: TrainedPolicy) -> None:
            policies.append(policy)
            if len(policies) == members:
                training.begin(TeamPolicy(policies, training.spaces))

        def run(member: int) -> None:
            calls = count()

            def view(size: int) -> Batch:
                """Each member's nth batch is a view of the same team."""
                if (call := next(calls)) == len(teams):
                    teams.append((training.batch(size), training.spaces.blank_actions(size)))
                return OneMember(*teams[call], member, relay)

            try:
                relay.wait(member)
                report = training.advance if member == members - 1 else lambda steps: None
                make_learner(self.settings.learner).train(Lesson(training, view, begin, report, run=member))
                relay.hand_on(member)
            except Stopped:
                pass
            except BaseException:
                relay.stop()
                raise

        with ThreadPoolExecutor(members) as pool:
            try:
                list(pool.map(run, range(members)))
            finally:
                relay.stop()
        if training.running:
            training.finish()
