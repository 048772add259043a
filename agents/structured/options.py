"""Options (Sutton, Precup and Singh, 1999): besides its own actions, a learner may walk to a bottleneck."""

from collections.abc import Mapping

import numpy as np

from rlapps import (
    Array,
    Batch,
    Composite,
    CompositeSettings,
    FiniteModel,
    Lesson,
    Observation,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    Wrapper,
    setting,
)

from ..tabular.tables import numbered

DONE, MOST_STATES = -1, 20_000


def routes_to_bottlenecks(model: FiniteModel, count: int) -> Array:
    """Each option's action in each state; DONE at its subgoal, and where that cannot be reached. No reward is read."""
    import networkx as nx  # slow to import

    graph, offsets = nx.DiGraph(), model.offsets
    for pair in np.flatnonzero(model.legal):
        state, action = divmod(int(pair), model.actions)
        target = int(model.next_state[offsets[pair] + model.probability[offsets[pair] : offsets[pair + 1]].argmax()])
        if target not in (model.END, state):
            graph.add_edge(state, target, action=action)
    graph = graph.subgraph(
        {node for first in model.first_states[0][:10] if first in graph for node in nx.dfs_preorder_nodes(graph, first)}
    )
    traffic = nx.betweenness_centrality(graph, min(len(graph), 200), seed=0)
    routes = np.full((count, model.states), DONE)
    for route in routes:
        if not traffic:
            break
        # A doorway carries much traffic for the few ways that lead into it.
        subgoal = max(traffic, key=lambda node: traffic[node] / max(graph.in_degree(node), 1))
        for successor, state in nx.bfs_edges(graph, subgoal, reverse=True):
            route[state] = graph[state][successor]["action"]
        for near in nx.single_source_shortest_path_length(graph, subgoal, 2):
            traffic.pop(near, None)
    return routes


def _widened(observation: Observation, levels: tuple[int, ...], routes: Array) -> Observation:
    mask = np.hstack([observation.mask, routes[:, numbered(observation.context, levels)].T != DONE])
    return Observation(observation.context, np.zeros((*mask.shape, 0), np.float32), mask)


class WithOptions(Wrapper):
    def __init__(self, inner: Batch, spaces: Spaces, routes: Array, rate: float, spent: list[int]) -> None:
        super().__init__(inner, spaces)
        self.routes, self.rate, self.spent = routes, rate, spent

    def show(self) -> None:
        self.observation.context[:], _, self.observation.mask[:] = _widened(
            self.inner.observation, self.spaces.levels, self.routes
        )

    def advance(self, actions: Array) -> None:
        inner, moving, options = self.inner, self.live.copy(), actions - self.inner.spaces.choices
        self.elapsed[:] = 0
        while True:
            steered = self.routes[options.clip(min=0), numbered(inner.observation.context, self.spaces.levels)]
            moving &= (options < 0) | (steered != DONE)
            if not moving.any():
                break
            inner.live[:] = moving
            inner.step(np.where(options < 0, actions, steered))
            self.reward += moving * np.exp(-self.rate * self.elapsed) * inner.reward
            self.elapsed += moving * inner.elapsed
            self.terminated |= inner.terminated
            self.truncated |= inner.truncated
            self.spent[0] += int(moving.sum())
            moving &= inner.live & (options >= 0)
        self.show()


class OptionPolicy(TrainedPolicy):
    """Stays with an option until it ends."""

    remembers = True

    def __init__(self, chooser: TrainedPolicy, spaces: Spaces, routes: Array) -> None:
        self.chooser, self.spaces, self.routes = chooser, spaces, routes

    def begin(self, keys: Array) -> None:
        self.chooser.begin(keys)
        self._running = np.full(len(keys), -1)

    def act(self, observation: Observation, rows: Array) -> Array:
        states, running = numbered(observation.context, self.spaces.levels), self._running[rows]
        chosen = self.chooser.act(_widened(observation, self.spaces.levels, self.routes), rows)
        free = (running < 0) | (self.routes[running.clip(min=0), states] == DONE)
        running = self._running[rows] = np.where(free, chosen - self.spaces.choices, running)
        return np.where(running < 0, chosen, self.routes[running.clip(min=0), states])

    def arrays(self) -> dict[str, Array]:
        return self.chooser.arrays() | {"routes": self.routes}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.chooser.load(arrays)
        self.routes = arrays["routes"]


class Options(Composite):
    """A learner that may also walk to one of the model's bottlenecks, such as doorways."""

    class Settings(CompositeSettings.with_defaults(learner="q-learning")):  # type: ignore[misc]
        subgoals: int = setting(4, "Options", ge=1, le=100)

    actions, observations, quick_steps = ("discrete",), ("finite",), 500_000
    remark = "is given its options, which come from the model's moves but not from its rewards"

    def misfit(self, scenario: Scenario) -> str:
        fits = scenario.model and scenario.model.states <= MOST_STATES
        return super().misfit(scenario) or f"it needs a finite model of at most {MOST_STATES:,} states" * (not fits)

    def inner_spaces(self, spaces: Spaces) -> Spaces:
        return spaces.model_copy(update={"choices": spaces.choices + self.settings.subgoals, "masked": True})

    def policy(self, spaces: Spaces) -> OptionPolicy:
        return OptionPolicy(super().policy(spaces), spaces, np.zeros((0, 0), np.int64))

    def train(self, training: Training) -> None:
        assert training.model
        spaces, routes, spent = training.spaces, routes_to_bottlenecks(training.model, self.settings.subgoals), [0]

        def report(decisions: int) -> None:
            """The budget counts every move within an option."""
            training.advance(spent[0] - training.done)
            lesson.done = training.done

        lesson = Lesson(
            training,
            lambda size: WithOptions(
                training.batch(size), self.inner_spaces(spaces), routes, training.discount_rate, spent
            ),
            lambda policy: training.begin(OptionPolicy(policy, spaces, routes)),
            report,
        )
        self.teach(lesson)
