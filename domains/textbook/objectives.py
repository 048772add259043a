"""Two objectives: Deep Sea Treasure (Vamplew et al., 2011), and a bandit whose best arms trade one for the other."""

import numpy as np

from rlapps import (
    Array,
    Domain,
    Episodes,
    Fields,
    FiniteKernel,
    FiniteModel,
    Kernel,
    Metric,
    Settings,
    Spaces,
    batched,
    lean_jit,
    setting,
    uniform,
)

DEPTHS, TREASURES = (1, 2, 3, 4, 4, 4, 7, 7, 9, 10), (1, 2, 3, 5, 8, 16, 24, 50, 74, 124)  # of each column
ROWS, COLUMNS = 11, 10
MEANS = np.array([[0.8, 0.2], [0.6, 0.45], [0.45, 0.6], [0.2, 0.8], [0.4, 0.3], [0.3, 0.4], [0.15, 0.6], [0.2, 0.2]])
GAPS = (MEANS[None] - MEANS[:, None]).min(2).max(1)  # what each arm lacks, in both objectives, to be undominated


class SeaSettings(Settings):
    horizon: int = setting(100, "An episode is cut short after this", "steps", ge=1, le=100_000)


class DeepSea(FiniteKernel):
    objectives, action_names = ("treasure", "time"), ("up", "right", "down", "left")

    def __init__(self, settings: SeaSettings, size: int, episodes: Episodes) -> None:
        def outcome(row: int, column: int, down: int, across: int) -> list[tuple[float, int, float, bool]]:
            if 0 <= column + across < COLUMNS and 0 <= row + down <= DEPTHS[column + across]:
                row, column = row + down, column + across
            return [
                (1.0, row * COLUMNS + column, TREASURES[column] * (row == DEPTHS[column]) - 1, row == DEPTHS[column])
            ]

        ways = list(enumerate(((-1, 0), (0, 1), (1, 0), (0, -1))))
        table = {n: {action: outcome(*divmod(n, COLUMNS), *way) for action, way in ways} for n in range(ROWS * COLUMNS)}
        model = FiniteModel.from_table(table, [n == 0 for n in table], settings.horizon)
        super().__init__(Spaces.finite({"row": ROWS, "column": COLUMNS}, 4), size, model)

    def reward_parts(self) -> Array:
        return np.column_stack([self.reward + 1, np.full(self.size, -1.0)])


@batched
def dive(seen: Fields, column: int = 9) -> Array:
    """Along the surface to this column, and then down."""
    return np.where(seen.column < column, 1, 2)


class ArmsSettings(Settings):
    pulls: int = setting(1000, "The length of an episode", "steps", ge=1, le=1_000_000)


class TwoRewardArms(Kernel):
    objectives = ("first", "second")

    def __init__(self, settings: ArmsSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.discrete(["pulls_left"], len(MEANS)), size)
        self.pulls, self.regrets = settings.pulls, np.zeros(size)

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.regrets[rows], self.observation.context[rows] = 0, self.pulls

    def advance(self, actions: Array) -> None:
        _pull(actions, self.status, self.keys, self.observation.context, self.parts, self.regrets)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        return {"pareto_regret": self.regrets[rows]}


@lean_jit
def _pull(actions: Array, status: Array, keys: Array, pulls_left: Array, parts: Array, regrets: Array) -> None:
    for row in range(len(status)):
        if status[row].live:
            for objective in range(2):
                parts[row, objective] = (
                    uniform(keys[row], objective, status[row].steps) < MEANS[actions[row], objective]
                )
            regrets[row], pulls_left[row, 0] = regrets[row] + GAPS[actions[row]], pulls_left[row, 0] - 1
            status[row].reward, status[row].terminated = parts[row, 0] + parts[row, 1], pulls_left[row, 0] == 0


DEEP_SEA = Domain(DeepSea, SeaSettings, rules={"dive": dive})
BANDIT = Domain(TwoRewardArms, ArmsSettings, [Metric("pareto_regret", "lower")])
