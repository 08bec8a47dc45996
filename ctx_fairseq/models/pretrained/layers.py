"""transformers' layers as the fast path uses them: with our matrix products, and under one set of names."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.kernels.products import Matrix, prepare
from ctx_fairseq.models.kernels.transformer import Dropout
from ctx_preprocessing.errors import InputError

from .sparse import SparseFeedForward

Step = Callable[[Tensor], Tensor]


class PackedLinear(nn.Module):
    """A linear layer in the model's arithmetic. In evaluation it lays out its weight once for all products."""

    def __init__(self, weight: Tensor, bias: Tensor | None, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.weight, self.bias, self.arithmetic = weight, bias, arithmetic
        self.packed: dict[tuple[torch.device, torch.dtype], Matrix] = {}
        self.register_load_state_dict_post_hook(_forget_packed)

    def train(self, mode: bool = True) -> "PackedLinear":
        if mode:
            _forget_packed(self)
        return super().train(mode)

    def forward(self, x: Tensor) -> Tensor:
        return self.affine(x, self.bias)

    def affine(self, x: Tensor, bias: Tensor | None) -> Tensor:
        if self.training or torch.is_grad_enabled() or self.arithmetic.plain:
            return self.arithmetic.affine(x, self.weight, bias)
        key = self.weight.device, self.arithmetic.dtype(self.weight)
        if key not in self.packed:
            self.packed = {key: prepare(self.weight.T, key[1])}
        return self.packed[key].multiply(x.flatten(0, -2), bias).view(*x.shape[:-1], -1).to(self.weight.dtype)


def _forget_packed(layer: PackedLinear, *_: Any) -> None:
    layer.packed = {}


class QuickDropout(nn.Dropout):
    """Dropout by our kernel. torch's random numbers are slow on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training and x.is_cpu and x.dtype == torch.float32 and 0 < self.p < 1:
            return Dropout.apply(x, self.p)
        return super().forward(x)


def use_fast_layers(stack: nn.Module, arithmetic: Arithmetic) -> None:
    """Replace the linear and dropout layers, and T5's ReLU layers. The parameters and their names stay."""
    for module in list(stack.modules()):
        for name, layer in module.named_children():
            if isinstance(layer, nn.Linear):
                setattr(module, name, PackedLinear(layer.weight, layer.bias, arithmetic))
            elif isinstance(layer, nn.Dropout):
                setattr(module, name, QuickDropout(layer.p))
    for module in list(stack.modules()):
        dense: Any = getattr(module, "DenseReluDense", None)
        if hasattr(dense, "wi") and isinstance(dense.act, nn.ReLU):
            module.DenseReluDense = SparseFeedForward(dense, arithmetic)


class Attention(NamedTuple):
    norm: Step
    query: Step
    key: Step
    value: Step
    output: Step
    scale: float  # of the dot products


class Layer(NamedTuple):
    own: Attention  # to the target so far
    cross: Attention  # to the source
    feed_forward_norm: Step
    feed_forward: Step


class Layout(NamedTuple):
    """The parts of a decoder, whatever its family calls them."""

    embed: Callable[[Tensor, Tensor], Tensor]  # tokens [N] and their positions [N] to vectors [N,D]
    layers: list[Layer]
    final_norm: Step
    norm_first: bool  # whether a sublayer normalises its input, or else its sum with the input
    heads: int
    distance_bias: Callable[[int], Tensor] | None = None  # T to what each head adds for distances below T: [H,T]


def layout_of(decoder: Any) -> Layout:
    return _t5_layout(decoder) if decoder.config.model_type == "t5" else _bart_layout(decoder)


def _t5_layout(decoder: Any) -> Layout:
    def attention(norm: Step, part: Any) -> Attention:
        return Attention(norm, part.q, part.k, part.v, part.o, 1.0)

    def distance_bias(length: int) -> Tensor:
        last_query = decoder.block[0].layer[0].SelfAttention.compute_bias(1, length, past_seen_tokens=length - 1)
        return last_query[0, :, 0].flip(1)

    layers = [
        Layer(
            attention(own.layer_norm, own.SelfAttention),
            attention(cross.layer_norm, cross.EncDecAttention),
            dense.layer_norm,
            dense.DenseReluDense,
        )
        for own, cross, dense in (block.layer for block in decoder.block)
    ]
    heads, table = decoder.config.num_heads, decoder.embed_tokens
    return Layout(lambda tokens, _: table(tokens), layers, decoder.final_layer_norm, True, heads, distance_bias)


def _bart_layout(decoder: Any) -> Layout:
    """Marian, mBART and M2M-100 differ only in their embeddings and in where they normalise."""
    kind, table = decoder.config.model_type, decoder.embed_positions

    def attention(norm: Step, part: Any) -> Attention:
        return Attention(norm, part.q_proj, part.k_proj, part.v_proj, part.out_proj, part.scaling)

    def feed_forward(layer: Any, x: Tensor) -> Tensor:
        return layer.fc2(layer.activation_fn(layer.fc1(x)))

    def embed(tokens: Tensor, positions: Tensor) -> Tensor:
        words = decoder.embed_tokens(tokens)  # scaled already, except by Marian
        if kind == "marian":
            return words * decoder.embed_scale + table.weight[positions]
        if kind == "mbart":
            return decoder.layernorm_embedding(words + table.weight[positions + table.offset])
        return words + table.weights[positions + table.offset]

    layers = [
        Layer(
            attention(layer.self_attn_layer_norm, layer.self_attn),
            attention(layer.encoder_attn_layer_norm, layer.encoder_attn),
            layer.final_layer_norm,
            partial(feed_forward, layer),
        )
        for layer in decoder.layers
    ]
    final_norm = nn.Identity() if kind == "marian" else decoder.layer_norm
    return Layout(embed, layers, final_norm, kind != "marian", decoder.config.decoder_attention_heads)


def checked_attention_layer(layer: int | None, config: Any) -> int:
    """The decoder layer whose cross-attention is shown, counted from 1. docs/pretrained.md explains the default."""
    count = config.num_decoder_layers if config.model_type == "t5" else config.decoder_layers
    if layer is None:
        return max(count - 1, 1)
    if not 1 <= layer <= count:
        raise InputError(f"--attention-layer {layer}: the model's decoder has layers 1 to {count}")
    return layer
