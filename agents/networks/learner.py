"""What the torch learners have in common before their loops begin."""

from abc import abstractmethod
from typing import ClassVar, Literal

import torch
from pydantic import PositiveInt

from rlapps import InputError, Learner, LearnerSettings, Scenario, Spaces, Training, setting

from .actors import ACTORS, Actor
from .encoder import Encoder
from .layers import Activation
from .policy import ActingNetwork, NetworkPolicy


class LayerSettings(LearnerSettings):
    hidden: tuple[PositiveInt, ...] = setting((64, 64), "The width of each hidden layer")
    activation: Activation = setting("tanh", "The hidden layers' activation")


class NetworkSettings(LayerSettings):
    network: Literal["auto", "mlp", "scorer", "attention", "lstm", "cnn", "gnn", "binary", "quantum"] = setting(
        "auto", "auto is scorer on candidates, cnn on images, gnn on graphs and otherwise mlp"
    )
    link_width: int = setting(32, "The numbers that the gnn keeps for each link", ge=1, le=1024)
    rounds: int = setting(2, "How often the gnn's links pass messages", ge=0, le=32)
    qubits: int = setting(4, "Of the quantum circuit", ge=1, le=10)
    circuit_layers: int = setting(3, "Its layers of gates, each of which reads the inputs again", ge=1, le=20)
    memory: int = setting(12, "How many recent observations the lstm reads", "steps", ge=1, le=1000)


class PlainSettings(LayerSettings):
    """For learners whose network is always an MLP or a scorer."""

    network: ClassVar[str] = "mlp"


class TorchLearner(Learner):
    @classmethod
    def check_device(cls, device: str) -> None:
        try:
            torch.zeros(1, device=device)
        except (AssertionError, RuntimeError) as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise InputError(f"The device {device!r} cannot be used here: {cause}.") from None


class NetworkLearner[Net: ActingNetwork](TorchLearner):
    """One of ours."""

    masks = elapsed_time = True

    @abstractmethod
    def network(self, spaces: Spaces, encoder: Encoder) -> Net: ...

    def misfit(self, scenario: Scenario) -> str:
        spaces, network = scenario.spaces, vars(self.settings).get("network")
        needs = {
            "mlp": ("a vector", not spaces.columns),
            "scorer": ("candidates", spaces.columns),
            "gnn": ("a graph", spaces.link_columns),
            "cnn": ("an image", spaces.image),
            "attention": ("candidates or a table of rows", spaces.columns or spaces.table),
        }
        needed, present = needs.get(str(network), ("", True))
        return super().misfit(scenario) or ("" if present else f"the network {network} needs {needed} to observe")

    def policy(self, spaces: Spaces) -> NetworkPolicy[Net]:
        encoder = Encoder(
            spaces, keep_graph=self.settings.network in ("auto", "gnn"), like_rows=self.settings.network == "attention"
        )
        return NetworkPolicy(encoder, self.network(spaces, encoder), self.settings)

    def initial_policy(self, training: Training) -> NetworkPolicy[Net]:
        torch.manual_seed(int(training.rng().integers(2**63)))
        policy = self.policy(training.spaces)
        policy.encoder.fit(training.sample.observation)
        policy.network.move_to(training.device)
        return policy


class ActorLearner(NetworkLearner[Actor]):
    actions: ClassVar[tuple[str, ...]] = tuple(ACTORS)

    def network(self, spaces: Spaces, encoder: Encoder) -> Actor:
        return ACTORS[spaces.acting](spaces, encoder, self.settings)
