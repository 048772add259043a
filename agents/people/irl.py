"""Maximum-entropy inverse reinforcement learning (Ziebart et al., 2008), in its causal form."""

from dataclasses import replace

import numpy as np

from rlapps import Array, FiniteModel, Learner, LogSettings, Scenario, Spaces, Training, setting

from ..dynamic_programming import solvers
from ..dynamic_programming.learners import TablePolicy
from ..tabular.tables import numbered

MOST_OUTCOMES = 200_000


class MaxEntIRL(Learner):
    """Finds a reward for reaching each state under which the demonstrations are likeliest, and plans with it."""

    class Settings(LogSettings.with_defaults(explore=0.1)):  # type: ignore[misc]
        iterations: int = setting(150, "Gradient steps", ge=1)
        learning_rate: float = setting(0.3, "The step size at the start; it falls in a line to 0", gt=0)
        discount: float = setting(0.95, "For each step", gt=0, lt=1)

    actions, observations, masks, quick_steps = ("discrete",), ("finite",), True, 5000
    remark = "knows the model's moves, but not its rewards"

    def misfit(self, scenario: Scenario) -> str:
        fits = scenario.model and len(scenario.model.reward) <= MOST_OUTCOMES
        return super().misfit(scenario) or f"it needs a finite model of at most {MOST_OUTCOMES:,} outcomes" * (not fits)

    def policy(self, spaces: Spaces) -> TablePolicy:
        return TablePolicy(spaces)

    def train(self, training: Training) -> None:
        settings, model, policy = self.settings, training.model, self.policy(training.spaces)
        assert model
        log = training.demonstrations(training.steps, settings.explore)
        # The last feature is the episode's end.
        reached = np.where(log.ends, model.states, numbered(log.seen.context, log.spaces.levels)[log.following])
        shown = np.bincount(reached, settings.discount**log.steps, model.states + 1) / len(log.lengths)
        rewards, squares = np.full(model.states + 1, -np.log(model.actions) - 1), np.zeros(model.states + 1)
        for iteration in range(settings.iterations):
            guess = replace(model, reward=rewards[model.next_state])
            values = solvers.value_iteration(guess, settings.discount, temperature=1.0).values
            gradient = shown - _arrivals(
                model, solvers.soft_chances(guess, values, settings.discount, 1.0), settings.discount
            )
            squares += (gradient**2 - squares) / min(iteration + 1, 10)
            rewards += (
                settings.learning_rate * (1 - iteration / settings.iterations) * gradient / (np.sqrt(squares) + 0.01)
            )
        solution = solvers.value_iteration(replace(model, reward=rewards[model.next_state]), settings.discount)
        policy.load(solution._asdict() | {"rewards": rewards})
        training.begin(policy)
        training.finish(len(log))


def _arrivals(model: FiniteModel, chances: Array, discount: float) -> Array:
    """The discounted count of steps that lead to each state, and to the end."""
    pairs = np.arange(model.states * model.actions).repeat(np.diff(model.offsets))
    flow, targets = chances.ravel()[pairs] * model.probability, model.next_state % (model.states + 1)
    mass, total = model.start, np.zeros(model.states + 1)
    while mass.sum() > 1e-4:
        arriving = np.bincount(targets, mass[pairs // model.actions] * flow, model.states + 1)
        mass, total = discount * arriving[:-1], total + arriving
    return total
