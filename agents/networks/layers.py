"""The building blocks of every network."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from rlapps import Array, jit

Activation = Literal["tanh", "relu"]
ILLEGAL = -1e9  # finite, so that a probability of 0 times its logarithm is 0
SATURATED = np.float32(7.3)  # beyond it, tanh is within 1e-6 of 1


class Network(nn.Module):
    """A module that is saved as plain arrays."""

    device = "cpu"

    def move_to(self, device: str) -> Self:
        for module in self.modules():
            if isinstance(module, Network):
                module.device = device
        return self.to(device)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array) if self.device == "cpu" else torch.from_numpy(array).to(self.device)

    def arrays(self) -> dict[str, Array]:
        return module_arrays(self)

    def load(self, arrays: Mapping[str, Array]) -> None:
        load_module(self, arrays)


def module_arrays(module: nn.Module) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_module(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(arrays[name]) for name in module.state_dict()})


@jit
def _fraction_tanh(values: Array) -> Array:
    """Lambert's continued fraction, to within 1e-6. Its one division lets the loop take eight values at a time."""
    result = np.empty_like(values)
    for index in range(len(values)):
        value = values[index]
        value = SATURATED if value > SATURATED else -SATURATED if value < -SATURATED else value  # NaN stays NaN
        above, below = np.float32(21), np.float32(1)
        for odd in range(19, 0, -2):
            above, below = np.float32(odd) * above + value * value * below, above
        result[index] = value * below / above
    return result


class FastTanh(torch.autograd.Function):
    """With torch's tanh or NumPy's, the activation costs more than the layer before it."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        flat = _fraction_tanh(values.detach().numpy().ravel())
        context.save_for_backward(result := torch.from_numpy(flat.reshape(values.shape)))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(gradient, *context.saved_tensors)


def _tanh(values: Tensor) -> Tensor:
    return FastTanh.apply(values) if values.is_cpu and values.numel() >= 4096 else values.tanh()


class Mlp(Network):
    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, activation: Activation, gain: float) -> None:
        """`gain` scales the last layer: a small one starts a policy out undecided."""
        super().__init__()
        self.activation = _tanh if activation == "tanh" else torch.relu
        self.layers = [nn.Linear(*sizes) for sizes in pairwise([inputs, *hidden, outputs])]
        for index, layer in enumerate(self.layers):
            self.add_module(str(index), layer)
            nn.init.orthogonal_(layer.weight, gain if index == len(hidden) else np.sqrt(2))
        nn.init.zeros_(self.layers[-1].bias)  # the others stay random, or an input of 0 would give no gradient

    def forward(self, values: Tensor) -> Tensor:
        last = len(self.layers) - 1
        for depth in range(last):
            values = self.activation(self.affine(depth, values))
        return self.affine(last, values)

    def affine(self, depth: int, values: Tensor) -> Tensor:
        layer = self.layers[depth]
        if depth == 0 and len(values) > 256:  # in this layout, a narrow layer's gradient takes a fifth of the time
            return torch.addmm(layer.bias, values, layer.weight.T.contiguous())
        return nn.functional.linear(values, layer.weight, layer.bias)  # a third faster than calling a small layer


def spread(scores: Tensor, mask: Tensor) -> Tensor:
    """Puts the legal candidates' scores, (legal, ...), in their places: (batch, choices, ...)."""
    places = mask.flatten().nonzero()[:, 0]
    blank = scores.new_full((mask.numel(), *scores.shape[1:]), ILLEGAL)
    return blank.index_copy_(0, places, scores).unflatten(0, mask.shape)
