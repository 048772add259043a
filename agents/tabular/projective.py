"""Projective simulation (Briegel and De las Cuevas, 2012), in its form with two layers of clips."""

import numpy as np

from rlapps import LearnerSettings, Training, setting

from ..experience import Stream
from .tables import TableLearner, greedy_table, numbered


class ProjectiveSimulation(TableLearner):
    """Hops from a percept to an action by the strength of their edge; rewards strengthen the edges that still glow."""

    class Settings(LearnerSettings):
        glow: float = setting(0.1, "The share of an edge's glow that fades in each step", gt=0, le=1)
        damping: float = setting(0, "The share of its strength above 1 that is forgotten in each step", ge=0, le=1)
        sharpness: float = setting(0.3, "Of the softmax over strengths", gt=0)
        envs: int = setting(16, "Episodes played side by side", ge=1, le=4096)

    quick_steps = 500_000
    search = {"glow": (0.01, 0.5), "sharpness": (0.03, 3.0)}

    def train(self, training: Training) -> None:
        settings, spaces, policy = self.settings, training.spaces, self.policy(training.spaces)
        strengths = np.zeros(np.prod(spaces.levels) * spaces.choices)  # above the first strength of 1
        table, stream = strengths.reshape(-1, spaces.choices), Stream(training, settings.envs)
        # An edge that was used longer ago than this has all but stopped glowing.
        fading = (1 - settings.glow) ** np.arange(min(int(5 / settings.glow), 1000))
        recent, batch = np.full((settings.envs, len(fading)), -1), stream.batch
        training.begin(policy)
        while training.running:
            rng = training.rng()
            for _ in (rounds := self.rounds(training)):
                states, mask = numbered(batch.observation.context, spaces.levels), batch.observation.mask
                actions = np.where(
                    mask, settings.sharpness * table[states] + rng.gumbel(size=mask.shape), -np.inf
                ).argmax(1)
                edges = (states * spaces.choices + actions)[:, None]
                recent = np.hstack([edges, np.where(recent == edges, -1, recent)[:, :-1]])
                ended = stream.step(actions)
                if settings.damping:
                    strengths *= (1 - settings.damping) ** settings.envs
                glowing = (recent >= 0) & (batch.reward != 0)[:, None]
                np.add.at(strengths, recent[glowing], (batch.reward[:, None] * fading)[glowing])
                if len(ended):
                    recent[ended] = -1
                    stream.restart(ended)
            policy.load(greedy_table(table))
            training.advance(len(rounds) * settings.envs)
