"""T5's encoder and decoder (Raffel et al., 2020), as plain torch modules.

Importing transformers' T5 takes several times as long as importing torch. These modules stand in for it: they have its
names, its order of parameters and its arguments, and tests hold their results to it. The parameters are left
uninitialised, for a checkpoint to fill.
"""

import math
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

ACTIVATIONS: dict[str, Any] = {"relu": nn.ReLU, "gelu": nn.GELU, "gelu_new": partial(nn.GELU, "tanh"), "silu": nn.SiLU}


class _Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def reset_parameters(self) -> None:
        pass


def _table(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)


class Norm(nn.Module):
    """x / sqrt(mean(x²) + epsilon), times a weight."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.weight, self.variance_epsilon = nn.Parameter(torch.empty(config.d_model)), config.layer_norm_epsilon

    def forward(self, x: Tensor) -> Tensor:
        scale = torch.rsqrt(x.float().pow(2).mean(dim=-1, keepdim=True) + self.variance_epsilon)
        return self.weight * (x * scale).to(self.weight.dtype)


class FeedForward(nn.Module):
    """wo act(wi x), or with a gate wo (act(wi_0 x) * wi_1 x)."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.is_gated = config.is_gated_act
        if self.is_gated:
            self.wi_0, self.wi_1 = _Linear(config.d_model, config.d_ff), _Linear(config.d_model, config.d_ff)
        else:
            self.wi = _Linear(config.d_model, config.d_ff)
        self.wo, self.dropout = _Linear(config.d_ff, config.d_model), nn.Dropout(config.dropout_rate)
        self.act = ACTIVATIONS[config.dense_act_fn]()

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.act(self.wi_0(x)) * self.wi_1(x) if self.is_gated else self.act(self.wi(x))
        return self.wo(self.dropout(hidden))


class Attention(nn.Module):
    """softmax(q k + bias) v for each of H heads. T5 does not scale the dot products."""

    def __init__(self, config: Any, is_decoder: bool, has_bias: bool = False) -> None:
        super().__init__()
        self.config, self.is_decoder, width = config, is_decoder, config.num_heads * config.d_kv
        self.q, self.k, self.v = (_Linear(config.d_model, width) for _ in range(3))
        self.o = _Linear(width, config.d_model)
        if has_bias:
            self.relative_attention_bias = _table(config.relative_attention_num_buckets, config.num_heads)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The output [B,T,D] and the weights [B,H,T,S], for queries from x [B,T,D] and keys from memory [B,S,D]."""
        parts = self.q(x), self.k(memory), self.v(memory)
        queries, keys, values = (part.unflatten(2, (self.config.num_heads, -1)).transpose(1, 2) for part in parts)
        weights = (queries @ keys.mT + bias).softmax(dim=3)
        weights = nn.functional.dropout(weights, self.config.dropout_rate, self.training)
        return self.o((weights @ values).transpose(1, 2).flatten(2)), weights

    def compute_bias(self, queries: int, keys: int, past_seen_tokens: int = 0) -> Tensor:
        """What each head adds for the distance from a query to a key: [1,H,queries,keys].

        Half the buckets hold one short distance each, and the others ever wider ranges. An encoder has one set of
        buckets for each direction.
        """
        table, longest = self.relative_attention_bias, self.config.relative_attention_max_distance
        positions = partial(torch.arange, device=table.weight.device)
        ahead = positions(keys) - positions(past_seen_tokens, past_seen_tokens + queries)[:, None]
        count = table.num_embeddings // (1 if self.is_decoder else 2)
        distance, exact = (-ahead).clamp(min=0) if self.is_decoder else ahead.abs(), count // 2
        far = exact + (torch.log(distance.float() / exact) / math.log(longest / exact) * (count - exact)).long()
        buckets = torch.where(distance < exact, distance, far.clamp(max=count - 1))
        return table(buckets if self.is_decoder else buckets + count * (ahead > 0)).permute(2, 0, 1)[None]


def _group(**parts: nn.Module) -> nn.Module:
    group = nn.Module()
    for name, part in parts.items():
        group.add_module(name, part)
    return group


class Stack(nn.Module):
    """The encoder or the decoder. Each sublayer reads a normalised copy of the states, and is added to them."""

    block: Any

    def __init__(self, config: Any, is_decoder: bool) -> None:
        super().__init__()
        self.config, self.is_decoder = config, is_decoder
        self.embed_tokens, self.block = _table(config.vocab_size, config.d_model), nn.ModuleList()
        for number in range(config.num_decoder_layers if is_decoder else config.num_layers):
            parts: dict[str, nn.Module] = {"SelfAttention": Attention(config, is_decoder, has_bias=number == 0)}
            parts |= {"EncDecAttention": Attention(config, is_decoder)} if is_decoder else {}
            parts |= {"DenseReluDense": FeedForward(config)}
            sublayers = [_group(**{name: part}, layer_norm=Norm(config)) for name, part in parts.items()]
            self.block.append(_group(layer=nn.ModuleList(sublayers)))
        self.final_layer_norm, self.dropout = Norm(config), nn.Dropout(config.dropout_rate)

    def forward(
        self,
        input_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        attention_mask: Any = None,
        encoder_hidden_states: Any = None,
        encoder_attention_mask: Any = None,
        **_: Any,
    ) -> SimpleNamespace:
        """The masks [B,S] are False on the source's padding. A decoder sees no later token, so it needs no other."""
        x = self.dropout(self.embed_tokens(input_ids) if inputs_embeds is None else inputs_embeds)
        length, crossed = x.size(1), []
        real = encoder_attention_mask if self.is_decoder else attention_mask
        padding = x.new_zeros(real.shape).masked_fill_(~real, -math.inf)[:, None, None]
        hidden = x.new_full((length, length), -math.inf).triu_(1) if self.is_decoder else padding
        bias = self.block[0].layer[0].SelfAttention.compute_bias(length, length) + hidden
        for own, *crosses, dense in (block.layer for block in self.block):
            y = own.layer_norm(x)
            x = self._add(x, own.SelfAttention(y, y, bias)[0])
            for cross in crosses:
                change, weights = cross.EncDecAttention(cross.layer_norm(x), encoder_hidden_states, padding)
                x = self._add(x, change)
                crossed.append(weights)
            x = self._add(x, dense.DenseReluDense(dense.layer_norm(x)))
        return SimpleNamespace(last_hidden_state=self.dropout(self.final_layer_norm(x)), cross_attentions=crossed)

    def _add(self, x: Tensor, change: Tensor) -> Tensor:
        x, most = x + self.dropout(change), torch.finfo(torch.float16).max - 1000
        return x.clamp(-most, most) if x.dtype == torch.float16 else x  # T5's states outgrow fp16


class T5(nn.Module):
    """Both stacks and the output layer, for transformers' configuration as a dictionary."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        config = SimpleNamespace(**settings)
        self.encoder, self.decoder = Stack(config, is_decoder=False), Stack(config, is_decoder=True)
        self.lm_head = _Linear(config.d_model, config.vocab_size)

    def get_encoder(self) -> Stack:
        return self.encoder

    def get_decoder(self) -> Stack:
        return self.decoder
