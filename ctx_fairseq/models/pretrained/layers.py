"""transformers' layers as the fast path uses them: with our matrix products, and under one set of names."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ctx_fairseq.models.arithmetic import Arithmetic, prepare_weight
from ctx_fairseq.models.kernels.products import Matrix
from ctx_fairseq.models.kernels.transformer import Dropout, RMSNorm
from ctx_preprocessing.errors import InputError

from .sparse import SparseFeedForward

Step = Callable[[Tensor], Tensor]


class PackedLinear(nn.Module):
    """A linear layer in the model's arithmetic. In evaluation it lays out its weight once for all products."""

    def __init__(self, weight: Tensor, bias: Tensor | None, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.weight, self.bias, self.arithmetic = weight, bias, arithmetic
        self.packed: dict[tuple[torch.device, torch.dtype], Matrix] = {}
        self.transposed: Tensor | None = None  # the layout that `SparseFeedForward` keeps here
        self.register_load_state_dict_post_hook(_forget_packed)

    def train(self, mode: bool = True) -> "PackedLinear":
        if mode:
            _forget_packed(self)
        return super().train(mode)

    def forward(self, x: Tensor) -> Tensor:
        return self.affine(x, self.bias)

    def affine(self, x: Tensor, bias: Tensor | None, out: Tensor | None = None) -> Tensor:
        """``out`` is fp32 memory of the result's size, which may be used for it."""
        if self.training or torch.is_grad_enabled() or self.arithmetic.plain:
            return self.arithmetic.affine(x, self.weight, bias)
        key = self.weight.device, self.arithmetic.inference_dtype(self.weight)
        if key not in self.packed:
            self.packed = {key: prepare_weight(self.weight, key[1])}
        return self.packed[key].multiply(x.flatten(0, -2), bias, out).view(*x.shape[:-1], -1).to(self.weight.dtype)


def _forget_packed(layer: PackedLinear, *_: Any) -> None:
    layer.packed, layer.transposed = {}, None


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
    own: Attention  # to the source in an encoder, and to the target so far in a decoder
    cross: Attention | None  # a decoder's, to the source
    feed_forward_norm: Step
    feed_forward: Step


class Layout(NamedTuple):
    """The parts of an encoder or a decoder, whatever its family calls them."""

    place: Callable[[Tensor, Tensor], Tensor]  # the first layer's input, from embeddings [N,D] and positions [N]
    layers: list[Layer]
    final_norm: Step
    norm_first: bool  # whether a sublayer normalises its input, or else its sum with the input
    heads: int
    position_bias: Callable[..., Tensor] | None = None  # T5's `compute_bias`: what each head adds, [1,H,queries,keys]

    def before(self, norm: Step, x: Tensor) -> Tensor:
        """A sublayer's input."""
        return norm(x) if self.norm_first else x

    def after(self, norm: Step, x: Tensor, change: Tensor) -> Tensor:
        """``x`` after a sublayer whose output is ``change``, which is overwritten."""
        return change.add_(x) if self.norm_first else norm(change.add_(x))

    def feed_forward(self, layer: Layer, x: Tensor) -> Tensor:
        return self.after(layer.feed_forward_norm, x, layer.feed_forward(self.before(layer.feed_forward_norm, x)))


def layout_of(stack: Any, is_decoder: bool) -> Layout:
    return (_t5_layout if stack.config.model_type == "t5" else _bart_layout)(stack, is_decoder)


def _t5_layout(stack: Any, is_decoder: bool) -> Layout:
    def fused(norm: Any) -> Step:
        if not norm.weight.is_cpu or norm.weight.dtype != torch.float32:
            return norm
        return lambda x: RMSNorm.apply(x, norm.weight, norm.variance_epsilon)

    def attention(norm: Step, part: Any) -> Attention:
        return Attention(fused(norm), part.q, part.k, part.v, part.o, 1.0)

    layers = [
        Layer(
            attention(own.layer_norm, own.SelfAttention),
            attention(cross[0].layer_norm, cross[0].EncDecAttention) if is_decoder else None,
            fused(dense.layer_norm),
            dense.DenseReluDense,
        )
        for own, *cross, dense in (block.layer for block in stack.block)
    ]
    bias = stack.block[0].layer[0].SelfAttention.compute_bias
    return Layout(lambda words, _: words, layers, stack.final_layer_norm, True, stack.config.num_heads, bias)


def _bart_layout(stack: Any, is_decoder: bool) -> Layout:
    """Marian, mBART and M2M-100 differ only in their embeddings and in where they normalise."""
    config, kind, table = stack.config, stack.config.model_type, stack.embed_positions

    def attention(norm: Step, part: Any) -> Attention:
        return Attention(norm, part.q_proj, part.k_proj, part.v_proj, part.out_proj, part.scaling)

    def feed_forward(layer: Any, x: Tensor) -> Tensor:
        return layer.fc2(layer.activation_fn(layer.fc1(x)))

    def place(words: Tensor, positions: Tensor) -> Tensor:
        if kind == "marian":
            return words + table.weight[positions]
        if kind == "mbart":
            return stack.layernorm_embedding(words + table.weight[positions + table.offset])
        return words + table.weights[positions + table.offset]

    layers = [
        Layer(
            attention(layer.self_attn_layer_norm, layer.self_attn),
            attention(layer.encoder_attn_layer_norm, layer.encoder_attn) if is_decoder else None,
            layer.final_layer_norm,
            partial(feed_forward, layer),
        )
        for layer in stack.layers
    ]
    final_norm = nn.Identity() if kind == "marian" else stack.layer_norm
    heads = config.decoder_attention_heads if is_decoder else config.encoder_attention_heads
    return Layout(place, layers, final_norm, kind != "marian", heads)


def checked_attention_layer(layer: int | None, config: Any) -> int:
    """The decoder layer whose cross-attention is shown, counted from 1. The default is the last but one.

    That layer aligned best in t5-small. Of 352 names and numbers that occur once in a subtitle and once in its
    reference, attention peaked on the right source word for 1%, 4%, 23%, 79%, 87% and 86% in layers 1 to 6. The word
    got 44% of the weight in layer 5, and 31% in layer 6.
    """
    count = config.num_decoder_layers if config.model_type == "t5" else config.decoder_layers
    if layer is None:
        return max(count - 1, 1)
    if not 1 <= layer <= count:
        raise InputError(f"--attention-layer {layer}: the model's decoder has layers 1 to {count}")
    return layer
