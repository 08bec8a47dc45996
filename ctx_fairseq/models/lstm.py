"""An LSTM with layer norm on the way out of the cell, and the two-way pair of them that reads words and characters."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .arithmetic import Arithmetic
from .config import ContextLSTMConfig
from .dropout import input_dropout, state_dropout
from .fast.linear import linear as fast_linear
from .fast.packing import Packing
from .fast.recurrence import CellInputs, recur
from .layers import layer_norm, linear


class LSTMCell(nn.Module):
    """
    i, f, o, g = W x + U h + b
    c' = sigmoid(f) * c + sigmoid(i) * tanh(g)          the carried cell stays raw
    h' = sigmoid(o) * tanh(LN(c'))
    """

    def __init__(self, config: ContextLSTMConfig, inputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.input = linear(inputs, 4 * size)
        self.recurrent = linear(size, 4 * size, bias=False)
        self.norm = layer_norm(config, size)
        for gate in self.recurrent.weight.data.chunk(4):
            nn.init.orthogonal_(gate)
        nn.init.ones_(self.input.bias.data[size : 2 * size])

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, o, g = (self.input(x) + self.recurrent(h)).chunk(4, dim=-1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * self.norm(c).tanh(), c

    def stacked_norm(self) -> Tensor | None:
        """The layer norm's gain and bias [2,H], as the kernels take them."""
        return torch.stack([self.norm.weight, self.norm.bias]).float() if isinstance(self.norm, nn.LayerNorm) else None


class Reading(NamedTuple):
    """What an LSTM made of B sequences."""

    states: Tensor  # [B,S,H], 0 on padding
    state: Tensor  # [B,H], after the last token that it read
    cell: Tensor  # [B,H], likewise


class LSTM(nn.Module):
    """Reads padded sequences in one direction, from a zero state."""

    def __init__(
        self, config: ContextLSTMConfig, arithmetic: Arithmetic, inputs: int, size: int, reverse: bool
    ) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self.reverse = reverse
        self.cell = LSTMCell(config, inputs, size)
        self.input_dropout = input_dropout(config)
        self.state_dropout = state_dropout(config)

    def forward(self, x: Tensor, real: Tensor) -> Reading:
        """x [B,S,D]; real [B,S] is False on padding, which may be on either side."""
        x = self.input_dropout(x)
        state_mask = self.state_dropout.mask(x, self.cell.size)[:, 0]
        return (self._read_plainly if self.arithmetic.plain else self._read_fast)(x, real, state_mask)

    def _read_plainly(self, x: Tensor, real: Tensor, state_mask: Tensor) -> Reading:
        h = c = torch.zeros_like(state_mask)
        states = {}
        for j in sorted(range(x.size(1)), reverse=self.reverse):
            new_h, new_c = self.cell(x[:, j], h * state_mask, c)
            keep = real[:, j, None]
            h, c = torch.where(keep, new_h, h), torch.where(keep, new_c, c)
            states[j] = h * keep
        return Reading(torch.stack([states[j] for j in sorted(states)], dim=1), h, c)

    def _read_fast(self, x: Tensor, real: Tensor, state_mask: Tensor) -> Reading:
        cell, packing = self.cell, Packing(real, self.reverse)
        dtype = self.arithmetic.dtype(cell.input.weight)
        gates = fast_linear(packing.pack(x), cell.input.weight, cell.input.bias, dtype)
        zeros = gates.new_zeros(len(x), cell.size)
        inputs = CellInputs(gates, cell.recurrent.weight, cell.stacked_norm(), zeros, zeros, packing.sort(state_mask))
        states, last_cell, _ = recur(packing, dtype, inputs)
        return Reading(*(part.to(x.dtype) for part in (packing.unpack(states), states[packing.last], last_cell)))


class TwoWayLSTM(nn.Module):
    """f_j = LSTM(x_j) from left to right, then b_j = LSTM([x_j ; f_j]) from right to left."""

    def __init__(self, config: ContextLSTMConfig, arithmetic: Arithmetic, inputs: int, size: int) -> None:
        super().__init__()
        self.rightward = LSTM(config, arithmetic, inputs, size, reverse=False)
        self.leftward = LSTM(config, arithmetic, inputs + size, size, reverse=True)

    def forward(self, x: Tensor, real: Tensor) -> tuple[Reading, Reading]:
        f = self.rightward(x, real)
        return f, self.leftward(torch.cat([x, f.states], dim=-1), real)
