"""The last layers of a policy or of action values, by the setting `network`."""

from typing import Any

from .binary import BinaryMlp
from .layers import Mlp
from .quantum import Circuit


def build_head(inputs: int, outputs: int, settings: Any, gain: float, kind: type[Mlp] = Mlp) -> Any:
    if settings.network == "quantum":
        return Circuit(inputs, outputs, settings.qubits, settings.circuit_layers)
    return (BinaryMlp if settings.network == "binary" else kind)(
        inputs, settings.hidden, outputs, settings.activation, gain=gain
    )
