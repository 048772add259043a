"""Weights of one bit each, times a scale for each unit (Courbariaux et al., 2015; Rastegari et al., 2016)."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn

from rlapps import Array

from .layers import Mlp


class BinaryMlp(Mlp):
    """Training moves full weights, and passes the gradient straight through their signs."""

    def affine(self, depth: int, values: Tensor) -> Tensor:
        layer = self.layers[depth]
        binary = layer.weight.abs().mean(1, keepdim=True) * (1 - 2.0 * (layer.weight < 0))
        return nn.functional.linear(values, layer.weight + (binary - layer.weight).detach(), layer.bias)


def binary_weights(network: nn.Module) -> dict[str, int]:
    """The name of each binarised matrix, and its inputs."""
    mlps = ((name, module) for name, module in network.named_modules() if isinstance(module, BinaryMlp))
    return {f"{name}.{n}.weight": layer.in_features for name, mlp in mlps for n, layer in enumerate(mlp.layers)}


def packed(arrays: Mapping[str, Array], network: nn.Module) -> dict[str, Array]:
    result = dict(arrays)
    for name in binary_weights(network):
        weights = result.pop(name)
        result[f"{name}.bits"], result[f"{name}.scale"] = (
            np.packbits(weights < 0),
            np.abs(weights).mean(1, keepdims=True),
        )
    return result


def unpacked(arrays: Mapping[str, Array], network: nn.Module) -> dict[str, Array]:
    result = dict(arrays)
    for name, inputs in binary_weights(network).items():
        if name not in arrays:
            scale = arrays[f"{name}.scale"]
            result[name] = np.where(
                np.unpackbits(arrays[f"{name}.bits"], count=len(scale) * inputs).reshape(-1, inputs), -scale, scale
            )
    return result
