"""T5's encoder and decoder for training on a CPU, on the real tokens alone. Their plain twin is in ``t5.py``."""

from typing import Any

import torch
from torch import Tensor, nn

from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.kernels import native
from ctx_fairseq.models.kernels.transformer import RMSNorm, SentenceAttention


def tunes_fast(stack: Any, arithmetic: Arithmetic) -> bool:
    """Whether `run_stack` stands in for ``stack``."""
    if stack.config.model_type != "t5" or arithmetic.plain or not torch.is_grad_enabled():
        return False
    weight = stack.final_layer_norm.weight
    return native.serves(weight) and weight.dtype == torch.float32


class Tokens:
    """The real tokens of a batch that is padded on the right, one sentence after the other."""

    def __init__(self, padded: Tensor, real: Tensor) -> None:
        self.shape, self.places = real.shape, real.flatten().nonzero()[:, 0]
        self.starts = nn.functional.pad(real.sum(dim=1).cumsum(0), (1, 0))
        self.vectors = padded.flatten(0, 1).index_select(0, self.places)  # [N,D]

    def padded(self, x: Tensor) -> Tensor:
        """[N,D] to [B,T,D], with 0 on padding."""
        return x.new_zeros(self.shape.numel(), x.size(1)).index_copy_(0, self.places, x).unflatten(0, self.shape)


def run_stack(stack: Any, tokens: Tokens, source: Tokens | None = None) -> tuple[Tensor, list[Tensor]]:
    """The final states [B,T,D]. A decoder reads the encoded ``source``, and gives each layer's attention [B,H,T,S]."""
    (count, length), dropout = tokens.shape, stack.dropout

    def attend(layer: Any, x: Tensor, memory: Tensor, seen: Tokens, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        mask = dropout(x.new_ones(count * stack.config.num_heads, length, seen.shape[1]))
        starts, causal = (tokens.starts, seen.starts), stack.is_decoder and seen is tokens
        mixed, alpha = SentenceAttention.apply(layer.q(x), layer.k(memory), layer.v(memory), starts, causal, bias, mask)
        return layer.o(mixed), alpha.unflatten(0, (count, -1))

    bias = stack.block[0].layer[0].SelfAttention.compute_bias(length, length)[0].contiguous()
    x, attention = dropout(tokens.vectors), []
    for own, *cross, dense in (block.layer for block in stack.block):
        y = _norm(own.layer_norm, x)
        x = x + dropout(attend(own.SelfAttention, y, y, tokens, bias)[0])
        if source is not None:
            change, alpha = attend(
                cross[0].EncDecAttention, _norm(cross[0].layer_norm, x), source.vectors, source, None
            )
            x = x + dropout(change)
            attention.append(alpha)
        x = x + dropout(dense.DenseReluDense(_norm(dense.layer_norm, x)))
    return tokens.padded(dropout(_norm(stack.final_layer_norm, x))), attention


def _norm(layer: Any, x: Tensor) -> Tensor:
    return RMSNorm.apply(x, layer.weight, layer.variance_epsilon)
