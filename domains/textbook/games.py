"""Games of two players: four matrices, and Littman's (1994) soccer as a Markov game."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from rlapps import (
    Array,
    Domain,
    Episodes,
    Fields,
    Kernel,
    Metric,
    Settings,
    Spaces,
    batched,
    lean_jit,
    setting,
    undominated,
    uniform,
)

END, DISCOUNT = -1, 0.9
# The actions, the first player's payoffs, and how the second's follow from them.
MATRICES: dict[str, Any] = {
    "prisoners-dilemma": (("cooperate", "defect"), [[3, 0], [5, 1]], np.transpose),
    "stag-hunt": (("stag", "hare"), [[4, 0], [3, 3]], np.transpose),
    "climbing": (("a", "b", "c"), [[11, -30, 0], [-30, 7, 6], [0, 0, 5]], np.array),  # Claus and Boutilier (1998)
    "rock-paper-scissors": (("rock", "paper", "scissors"), [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], np.negative),
}
PITCH, MOVES = (4, 5), {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1), "stand": (0, 0)}


class Game(NamedTuple):
    """Each pair of actions has two outcomes, which are equally likely."""

    actions: tuple[str, ...]
    following: Array  # (states, first's action, second's action, outcome)
    payoffs: Array  # the same, then the player
    starts: tuple[int, int]
    horizon: int


class GameSettings(Settings):
    game: Literal["prisoners-dilemma", "stag-hunt", "climbing", "rock-paper-scissors", "soccer"] = setting(
        "prisoners-dilemma", "The game"
    )

    def notes(self) -> list[str]:
        if self.game not in MATRICES:
            return []
        names, (nash, pareto) = load_game(self.game).actions, _classified(load_game(self.game))
        named = (
            "; ".join(f"{names[a]}, {names[b]}" for a, b in np.argwhere(kind)) or "none" for kind in (nash, pareto)
        )
        return ["Pure Nash equilibria: {}. Pareto-optimal outcomes: {}.".format(*named)]


@cache
def load_game(name: str) -> Game:
    if name == "soccer":
        return _soccer()
    actions, payoffs, second = MATRICES[name]
    both = np.stack([payoffs, second(payoffs)], axis=-1).astype(float)[None, :, :, None].repeat(2, axis=3)
    return Game(actions, np.full(both.shape[:-1], END), both, (0, 0), 1)


def _soccer() -> Game:
    """The two moves come in random order. A move into the other player fails, and gives that player the ball."""
    cells = list(product(*map(range, PITCH)))
    number = {state: index for index, state in enumerate(product(cells, cells, (0, 1)))}
    following = np.full((len(number), len(MOVES), len(MOVES), 2), END)
    payoffs = np.zeros((*following.shape, 2))
    for (state, index), pair, first in product(number.items(), product(enumerate(MOVES.values()), repeat=2), (0, 1)):
        places, ball, entry = list(state[:2]), state[2], (index, pair[0][0], pair[1][0], first)
        for player in (first, 1 - first):
            row, column = (at + step for at, step in zip(places[player], pair[player][1], strict=True))
            if ball == player and row in (1, 2) and column in (-1, PITCH[1]):
                payoffs[entry] = (1, -1) if column < 0 else (-1, 1)
                break
            if (row, column) == places[1 - player]:
                ball = 1 - player if ball == player else ball
            elif 0 <= row < PITCH[0] and 0 <= column < PITCH[1]:
                places[player] = (row, column)
        else:
            following[entry] = number[places[0], places[1], ball]
    return Game(tuple(MOVES), following, payoffs, (number[(1, 3), (2, 1), 0], number[(1, 3), (2, 1), 1]), 50)


def _classified(game: Game) -> tuple[Array, Array]:
    payoffs = game.payoffs[0, :, :, 0]
    nash = (payoffs[..., 0] == payoffs[..., 0].max(0)) & (payoffs[..., 1] == payoffs[..., 1].max(1, keepdims=True))
    return nash, undominated(payoffs.reshape(-1, 2)).reshape(nash.shape)


def _spaces(game: Game) -> Spaces:
    return Spaces.team(2, Spaces.finite({"player": 2, "state": len(game.following)}, len(game.actions)))


class Players(Kernel):
    def __init__(self, settings: GameSettings, size: int, episodes: Episodes) -> None:
        self.game = load_game(settings.game)
        super().__init__(_spaces(self.game), size)
        self.action_names, self.first_payoffs = self.game.actions, np.zeros(size)
        self.observation.candidates[:, 1, 0] = 1

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.observation.candidates[rows, :, 1] = np.take(
            self.game.starts, (episodes.keys >> np.uint64(63)).astype(int)
        )[:, None]
        self.first_payoffs[rows] = 0

    def advance(self, actions: Array) -> None:
        game = self.game
        _advance(
            actions,
            self.status,
            self.keys,
            game.following,
            game.payoffs,
            game.horizon,
            self.observation.candidates,
            self.member_rewards,
        )
        self.first_payoffs += self.member_rewards[:, 0] * self.live

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        return {"first_payoff": self.first_payoffs[rows]}


@lean_jit
def _advance(
    actions: Array,
    status: Array,
    keys: Array,
    following: Array,
    payoffs: Array,
    horizon: int,
    seen: Array,
    rewards: Array,
) -> None:
    for row in range(len(status)):
        record = status[row]
        if record.live:
            entry = int(seen[row, 0, 1]), actions[row, 0], actions[row, 1], int(2 * uniform(keys[row], 0, record.steps))
            rewards[row, 0], rewards[row, 1] = payoffs[entry][0], payoffs[entry][1]
            record.reward, record.terminated = (rewards[row, 0] + rewards[row, 1]) / 2, following[entry] == END
            if not record.terminated:
                seen[row, 0, 1] = seen[row, 1, 1] = following[entry]
                record.truncated = record.steps >= horizon


def examine(settings: GameSettings, policy: Any) -> tuple[dict[str, float], list[str]]:
    """Exploitability: what a player could gain by a best reply, on average over the two. It is 0 at an equilibrium."""
    game = load_game(settings.game)
    seen = _spaces(game).allocate(states := len(game.following))
    seen.candidates[:, 1, 0], seen.candidates[..., 1] = 1, np.arange(states)[:, None]
    if (chances := policy.probabilities(seen, 0)) is None:
        return {"exploitability": np.nan}, []
    gain = 0.0
    for player in (0, 1):
        kept, best = np.zeros((2, states + 1))  # the spare place is the end
        for _ in range(game.horizon):
            worth = (
                (game.payoffs[..., player] + DISCOUNT * later[game.following]).mean(3).swapaxes(1, 1 + player)
                for later in (kept, best)
            )
            as_it_is, replying = (np.einsum("sab,sb->sa", values, chances[:, 1 - player]) for values in worth)
            kept[:-1], best[:-1] = (as_it_is * chances[:, player]).sum(1), replying.max(1)
        gain += (best - kept)[list(game.starts)].mean() / 2
    return {"exploitability": round(gain, 12)}, _outcome(game, chances[0], gain) if states == 1 else []


def _outcome(game: Game, chances: Array, gain: float) -> list[str]:
    plays = (
        " / ".join(f"{name} {chance:.0%}" for name, chance in zip(game.actions, own, strict=True) if chance > 0.005)
        for own in chances
    )
    verdict = "a Nash equilibrium" if gain < 1e-6 else "no Nash equilibrium"
    if chances.max(1).min() == 1:
        verdict += (
            ", and Pareto-optimal" if _classified(game)[1][tuple(chances.argmax(1))] else ", and not Pareto-optimal"
        )
    return [f"{' against '.join(plays)}: {verdict}."]


@batched
def always(seen: Fields, first: int = 0, second: int = 0) -> list[int]:
    """Each player keeps to one action."""
    return [first, second]


METRICS = [Metric("exploitability", "lower"), Metric("first_payoff", "higher")]
ZERO_SUM = Domain(
    Players,
    GameSettings,
    METRICS,
    {"always": always},
    notes=GameSettings.notes,
    examine=examine,
    discount_rate=lambda settings: -np.log(DISCOUNT),
)
DOMAIN = replace(ZERO_SUM, return_first=True)
