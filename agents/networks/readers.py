"""What stands between the inputs and a network's last layers: nothing, a CNN, an LSTM, attention or a GNN.

Every learner puts a reader in front of its own small MLP, so each kind is written once.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlapps import Array, Graph, jit

from .encoder import Encoder, Inputs
from .layers import Network

WIDTH = 32


class Reader(Network):
    """Gives a vector for each observation and one for each legal candidate. This one passes them on as they are."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.state_width, self.row_width = encoder.state_width, encoder.row_width

    def state(self, state: Array) -> Tensor:
        return self.tensor(state)

    def rows(self, inputs: Inputs) -> Tensor:
        return self.tensor(inputs.rows)


class Convolutions(nn.Sequential):
    def __init__(self, image: tuple[int, ...]) -> None:
        super().__init__(
            nn.Unflatten(1, image),
            nn.Conv2d(image[0], 16, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 4, 2, 1),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.width = 16 * math.prod(side // 4 for side in image[1:])
        for layer in self[1], self[3]:
            nn.init.kaiming_normal_(layer.weight)  # type: ignore[arg-type]


class Cnn(Reader):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.layers = Convolutions(encoder.image)
        self.state_width = self.layers.width

    def state(self, state: Array) -> Tensor:
        return self.layers(self.tensor(state))


class Lstm(Reader):
    """Reads the window of recent observations that a `View` keeps, so any step can be learned from on its own."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.lstm = nn.LSTM(encoder.state_width + 1, WIDTH, batch_first=True)
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[WIDTH : 2 * WIDTH], 3.0)  # it starts out remembering
        self.state_width += WIDTH + 1
        self.row_width += self.state_width

    def state(self, state: Array) -> Tensor:
        window = self.tensor(state).unflatten(1, (-1, self.lstm.input_size))
        return torch.cat([self.lstm(window)[0][:, -1], window[:, -1]], 1)

    def rows(self, inputs: Inputs) -> Tensor:
        owners = self.tensor(inputs.mask.nonzero()[0])
        return torch.cat([self.tensor(inputs.rows), self.state(inputs.state)[owners]], 1)


class Attention(Reader):
    """One transformer layer over the legal candidates, or over the rows of a table such as nearby vehicles."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.table = encoder.table
        self.embed = nn.Linear(self.table[1] if self.table else encoder.row_width, WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0.0, batch_first=True, norm_first=True)
        self.row_width = WIDTH
        if self.table:
            self.state_width = 2 * WIDTH

    def state(self, state: Array) -> Tensor:
        """Of a table: its first row, which is the agent's own, and the mean of all."""
        if not self.table:
            return self.tensor(state)
        tokens = self.layer(self.embed(self.tensor(state).unflatten(1, self.table)))
        return torch.cat([tokens[:, 0], tokens.mean(1)], 1)

    def rows(self, inputs: Inputs) -> Tensor:
        counts = self.tensor(inputs.mask.sum(1))
        present = torch.arange(int(counts.max()), device=self.device) < counts[:, None]
        tokens = torch.zeros(*present.shape, WIDTH, device=self.device)
        tokens[present] = self.embed(self.tensor(inputs.rows))
        return self.layer(tokens, src_key_padding_mask=~present)[present]


class Gnn(Reader):
    """Links pass messages to their neighbours. A path is read as the sum of its links, the state as their mean."""

    DENSE = 64  # up to this many links, a product with a matrix of 0s and 1s is the fastest way to sum over lists

    def __init__(self, encoder: Encoder, width: int, rounds: int) -> None:
        super().__init__(encoder)
        self._own = self.state_width
        self.embed = nn.Linear(len(encoder.spaces.link_columns), width)
        self.updates = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(rounds))
        self.state_width += width
        self.row_width += width

    def _sums(self, links: Tensor, lists: Array, mean: bool = False) -> Tensor:
        """The sum over each list of links, (batch, lists, width). Padding is -1."""
        if links.shape[1] <= self.DENSE:
            return self.tensor(_incidence(lists, links.shape[1], mean)) @ links
        members, owners, weights = map(self.tensor, _memberships(lists, links.shape[1], mean))
        sums = links.new_zeros(lists.shape[0] * lists.shape[1], links.shape[2])
        return sums.index_add_(0, owners, links.flatten(0, 1).index_select(0, members) * weights).unflatten(
            0, lists.shape[:2]
        )

    def _links(self, graph: Graph) -> Tensor:
        links = self.embed(self.tensor(graph.links.copy())).relu_()
        for update in self.updates:
            links = links + update(torch.cat([links, self._sums(links, graph.neighbours, mean=True)], 2)).relu_()
        return links

    def state(self, state: Array) -> Tensor:
        graph = Graph.inside(state)
        joined = (graph.neighbours[:, None, :, 0] >= 0).astype(np.float32)  # the others are padding
        mean = self.tensor(joined / joined.sum(2, keepdims=True).clip(min=1)) @ self._links(graph)
        return torch.cat([self.tensor(state[:, : self._own].copy()), mean[:, 0]], 1)

    def rows(self, inputs: Inputs) -> Tensor:
        graph = Graph.inside(inputs.state)
        paths = self._sums(self._links(graph), graph.paths).flatten(0, 1)
        return torch.cat([self.tensor(inputs.rows), paths.index_select(0, self.tensor(np.flatnonzero(inputs.mask)))], 1)


@jit
def _length(lists: Array, row: int, index: int) -> int:
    length = 0
    while length < lists.shape[2] and lists[row, index, length] >= 0:
        length += 1
    return length


@jit
def _incidence(lists: Array, links: int, mean: bool) -> Array:
    matrix = np.zeros((*lists.shape[:2], links), np.float32)
    for row, index in np.ndindex(lists.shape[:2]):
        length = _length(lists, row, index)
        for place in range(length):
            matrix[row, index, int(lists[row, index, place])] += 1 / length if mean else 1
    return matrix


@jit
def _memberships(lists: Array, links: int, mean: bool) -> tuple[Array, Array, Array]:
    """For each entry of each list: its link and its list, both numbered through the batch, and its weight."""
    count = 0
    for row, index in np.ndindex(lists.shape[:2]):
        count += _length(lists, row, index)
    members, owners, weights = np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, 1), np.float32)
    for row, index in np.ndindex(lists.shape[:2]):
        length = _length(lists, row, index)
        for place in range(length):
            count -= 1
            members[count], owners[count] = row * links + int(lists[row, index, place]), row * lists.shape[1] + index
            weights[count] = 1 / length if mean else 1
    return members, owners, weights


def build_reader(encoder: Encoder, settings: Any) -> Reader:
    if encoder.links:
        return Gnn(encoder, settings.link_width, settings.rounds)
    kinds = {"auto": Cnn if encoder.image else Reader, "cnn": Cnn, "lstm": Lstm, "attention": Attention}
    return kinds.get(settings.network, Reader)(encoder)
