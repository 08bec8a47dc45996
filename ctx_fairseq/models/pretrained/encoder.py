"""transformers' encoder behind fairseq's interface."""

from typing import Any, NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from ctx_fairseq.data.lexicon import PAD
from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.kernels import native
from ctx_fairseq.models.kernels.operations import attend_heads

from .layers import Layout, layout_of
from .origin import Origin
from .tuning import Tokens, run_stack, tunes_fast


class Encoding(NamedTuple):
    """E encoded sources, padded on the right, for a batch of B rows that may share them."""

    states: Tensor  # [E,S',D], where S' counts the model's tokens after </s> too
    real: Tensor  # [E,S'] False on padding
    columns: Tensor  # [E,S'] each position's column in the batch's tokens; what follows </s> has the column of </s>
    width: int  # S, the columns of the batch's tokens
    sentences: Tensor  # [B] each row's source

    def select(self, rows: Tensor) -> "Encoding":
        return self._replace(sentences=self.sentences[rows])

    def aligned(self, attention: Tensor) -> Tensor:
        """Attention [B,T,S'] to the states, as attention [B,T,S] to the batch's tokens."""
        columns = self.columns[self.sentences, None].expand_as(attention)
        return attention.new_zeros(*attention.shape[:2], self.width).scatter_add_(2, columns, attention)


class Encoder(FairseqEncoder):
    def __init__(self, stack: Any, origin: Origin, dictionary: Dictionary, arithmetic: Arithmetic) -> None:
        super().__init__(dictionary)
        self.arithmetic = arithmetic
        table, self.stack = stack.embed_tokens, stack
        del stack.embed_tokens  # --segment-embeddings must find it here
        self.embed_tokens = nn.Embedding.from_pretrained(table.weight, freeze=False, padding_idx=table.padding_idx)
        self.scale = getattr(table, "embed_scale", getattr(stack, "embed_scale", 1.0))
        self.suffix, self.limit = origin.source_suffix, origin.position_limits()[0]

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> Encoding:
        """``src_tokens`` [B,S] may be padded on either side."""
        (count, width), is_token = src_tokens.shape, src_tokens.ne(PAD)
        lengths, starts = is_token.sum(dim=1, keepdim=True), is_token.byte().argmax(dim=1, keepdim=True)
        rows = torch.arange(count, device=src_tokens.device)
        positions = torch.arange(int(lengths.max()) + len(self.suffix), device=src_tokens.device)
        columns = starts + torch.minimum(positions, lengths - 1)
        embedded = self.embed_tokens(src_tokens)[rows[:, None], columns]
        for offset, token in enumerate(self.suffix):
            embedded[rows, lengths[:, 0] + offset] = self.embed_tokens.weight[token]
        real = positions < lengths + len(self.suffix)
        if tunes_fast(self.stack, self.arithmetic):
            states = run_stack(self.stack, Tokens(embedded * self.scale, real))[0]
        elif self.training or torch.is_grad_enabled() or self.arithmetic.plain or not native.serves(embedded):
            states = self.stack(inputs_embeds=embedded * self.scale, attention_mask=real).last_hidden_state
        else:
            states = _encode(layout_of(self.stack, is_decoder=False), embedded * self.scale, real)
        return Encoding(states, real, columns, width, rows)

    def reorder_encoder_out(self, encoder_out: Encoding, new_order: Tensor) -> Encoding:
        return encoder_out.select(new_order)

    def max_positions(self) -> int:
        return self.limit


def _encode(layout: Layout, embedded: Tensor, real: Tensor) -> Tensor:
    """transformers' encoder on the ``real`` tokens alone, so that a batch's padding costs and changes nothing."""
    positions, rows = real.T.nonzero(as_tuple=True)  # the tokens of one position are together, and share their bias
    nodes = torch.full(real.shape, -1).index_put_((rows, positions), torch.arange(len(rows)))
    counts, width = real.sum(dim=0).tolist(), real.size(1)
    visible = nodes[rows].split(counts)
    biases: Any = [None] * width
    if layout.position_bias:
        biases = layout.position_bias(width, width)[0].transpose(0, 1).float().contiguous()
    x = layout.place(embedded[rows, positions], positions)
    for layer in layout.layers:
        own, y = layer.own, layout.before(layer.own.norm, x)
        queries, keys, values = own.query(y).float(), own.key(y).float(), own.value(y).float()
        mixed = torch.empty_like(queries)
        for query, seen, bias, out in zip(queries.split(counts), visible, biases, mixed.split(counts), strict=True):
            attend_heads(query, keys, values, seen, layout.heads, own.scale, bias, out, None)
        x = layout.feed_forward(layer, layout.after(own.norm, x, own.output(mixed.to(x.dtype))))
    return torch.zeros_like(embedded).index_put_((rows, positions), layout.final_norm(x))
