"""A variational quantum circuit with data re-uploading (Jerbi et al., 2021), simulated as a state vector."""

import numpy as np
import torch
from torch import Tensor, nn

from .layers import Network


def run_circuit(angles: Tensor) -> Tensor:
    """The state after layers of RY and RZ on each qubit, with CZ between neighbours after each.

    `angles` is (batch, layers, qubits, 2). The first qubit is the highest bit of an amplitude's index.
    """
    batch, layers, qubits, _ = angles.shape
    bits = torch.from_numpy(np.indices([2] * qubits, np.float32).reshape(qubits, -1)).to(angles.device)
    entangling = (bits[1:] * bits[:-1]).sum(0) * torch.pi
    state = torch.zeros(batch, 2**qubits, dtype=torch.complex64, device=angles.device)
    state[:, 0] = 1
    cos, sin = (angles[..., 0, None, None] / 2).cos(), (angles[..., 0, None, None] / 2).sin()
    for layer in range(layers):
        for qubit in range(qubits):
            zero, one = state.view(batch, 2**qubit, 2, -1).unbind(2)
            c, s = cos[:, layer, qubit], sin[:, layer, qubit]
            state = torch.stack([c * zero - s * one, s * zero + c * one], 2).view(batch, -1)
        phases = angles[:, layer, :, 1] @ (bits - 0.5) + entangling  # RZ and CZ only turn phases
        state = state * torch.complex(phases.cos(), phases.sin())
    return state


class Circuit(Network):
    """The angles are linear in the inputs, and the outputs in each qubit's expected Z."""

    def __init__(self, inputs: int, outputs: int, qubits: int, layers: int) -> None:
        super().__init__()
        self.shape, self.angles, self.readout = (
            (layers, qubits, 2),
            nn.Linear(inputs, 2 * layers * qubits),
            nn.Linear(qubits, outputs),
        )
        nn.init.normal_(self.angles.weight, std=0.3 / max(inputs, 1) ** 0.5)
        nn.init.uniform_(self.angles.bias, 0, torch.pi)
        signs = 1 - 2 * np.indices([2] * qubits, np.float32).reshape(qubits, -1).T
        self.register_buffer("signs", torch.from_numpy(signs), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        state = run_circuit(self.angles(values).unflatten(1, self.shape))
        return self.readout((state.real.square() + state.imag.square()) @ self.get_buffer("signs"))
