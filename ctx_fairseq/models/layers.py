"""Linear, embedding and normalisation layers, with ctx_lstm's initial values."""

from fairseq.data import Dictionary
from torch import nn

from .config import ContextLSTMConfig


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def embedding(dictionary: Dictionary, size: int) -> nn.Embedding:
    table = nn.Embedding(len(dictionary), size, padding_idx=dictionary.pad())
    nn.init.normal_(table.weight, std=size**-0.5)
    nn.init.zeros_(table.weight[dictionary.pad()])
    return table


def layer_norm(config: ContextLSTMConfig, size: int) -> nn.Module:
    return nn.Identity() if config.no_layer_norm else nn.LayerNorm(size)
