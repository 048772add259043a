"""PettingZoo's interfaces over a simulator with several agents."""

import copy
from pathlib import Path
from typing import Any

import pettingzoo

from .envs import RENDERING, Env
from .errors import InputError


class Team:
    """What both interfaces share: an env of ours, and a copy of the spaces for each agent."""

    metadata = RENDERING | {"name": "rlapps"}

    def __init__(self, env: Env, count: int, spaces: Any) -> None:
        self.env, self.batch, self.render_mode = env, env.batch, env.render_mode
        self.possible_agents = [f"agent_{number}" for number in range(count)]
        self.observation_spaces = {agent: copy.deepcopy(spaces.observation_space()) for agent in self.possible_agents}
        self.action_spaces = {agent: spaces.action_space() for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()


class Parallel(Team, pettingzoo.ParallelEnv):
    """All act at once. Each has its own reward, and may end before the others."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        rows = self.env.reset(seed=seed, options=options)[0]["candidates"]
        self.agents = list(self.possible_agents)
        return dict(zip(self.agents, rows, strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> Any:
        acted = {agent: self.possible_agents.index(agent) for agent in self.agents}
        for agent in acted.keys() - actions.keys():
            raise InputError(f"{agent} has no action.")
        seen, _, terminated, truncated, info = self.env.step([actions.get(agent, 0) for agent in self.possible_agents])
        metrics = {name: value for name, value in info.items() if name != "action_mask"}
        ended = {agent: terminated or not seen["action_mask"][member] for agent, member in acted.items()}
        self.agents = [agent for agent in acted if not (ended[agent] or truncated)]
        return (
            {agent: seen["candidates"][member] for agent, member in acted.items()},
            {agent: float(self.batch.member_rewards[0, member]) for agent, member in acted.items()},
            ended,
            {agent: truncated and not ended[agent] for agent in acted},
            {agent: dict(metrics) for agent in acted},
        )


class Turns(Team, pettingzoo.AECEnv):
    """One decides at a time, and all share the reward. An agent observes what it saw at its latest turn."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        seen, info = self.env.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        self._seen, self._cumulative_rewards = dict.fromkeys(self.agents, seen), dict.fromkeys(self.agents, 0.0)
        self._show(seen, 0.0, False, False, info)

    def observe(self, agent: str) -> Any:
        return copy.deepcopy(self._seen[agent])

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[agent] = 0
        self._show(*self.env.step(action))
        self._accumulate_rewards()

    def _show(self, seen: Any, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> None:
        self.agent_selection = self.possible_agents[self.batch.simulator(0).agent]
        self._seen[self.agent_selection] = seen
        self.rewards, self.infos = dict.fromkeys(self.agents, reward), {agent: dict(info) for agent in self.agents}
        self.terminations, self.truncations = (dict.fromkeys(self.agents, flag) for flag in (terminated, truncated))


def make_team(scenario: str | Path, **settings: Any) -> Parallel | Turns:
    """A PettingZoo env: a `ParallelEnv` where all agents act at once, and an `AECEnv` where they take turns."""
    env = Env(scenario, **settings)
    if env.spaces.acting == "team":
        return Parallel(env, env.spaces.choices, env.spaces.member)
    if env.batch.agents > 1:
        return Turns(env, env.batch.agents, env.spaces)
    raise InputError(f"{scenario} has one agent. Use rlapps.make.")
