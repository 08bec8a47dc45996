"""The decoder: an LSTM that attends to the source, and an output layer tied to its embeddings."""

from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor, nn

from ctx_fairseq.models.arithmetic import Arithmetic

from .attention import Attention, Memory
from .config import ContextLSTMConfig
from .encoder import Encoding
from .fast.forcing import force
from .layers import LSTMCell, embedding, input_dropout, layer_norm, linear, output_dropout, state_dropout


class Decoder(FairseqIncrementalDecoder):
    """
    h_0 = tanh(LN(P_h b_first))                 c_0 = tanh(LN(P_c cell_first))
    ctx_t = sum_j alpha_tj a_j                  h_t = LSTM([E y_{t-1} ; ctx_t])
    p_t = softmax(E tanh(LN(H h_t)) + bias)

    With `--readout deep`, H_y E y_{t-1} + sum_j alpha_tj R [a_j ; x_j] is added to H h_t.
    """

    def __init__(
        self, config: ContextLSTMConfig, arithmetic: Arithmetic, dictionary: Dictionary, max_positions: int
    ) -> None:
        super().__init__(dictionary)
        words, source, size = config.embed_dim, config.encoder_hidden_size, config.decoder_hidden_size
        deep = config.readout == "deep"
        self.arithmetic = arithmetic
        self.max_target_positions = max_positions
        self.embed_scale = config.embed_scale
        self.embed_tokens = embedding(dictionary, words)
        self.first_state, self.first_state_norm = linear(source, size), layer_norm(config, size)
        self.first_cell, self.first_cell_norm = linear(source, size), layer_norm(config, size)
        self.attention = Attention(config)
        self.cell = LSTMCell(config, words + 2 * source, size)
        self.readout, self.readout_norm = linear(size, words), layer_norm(config, words)
        self.word_readout = linear(words, words, bias=False) if deep else None
        self.source_readout = linear(2 * source + words, words, bias=False) if deep else None
        if self.source_readout is not None and config.embeddings == "linked":
            self.source_readout.weight.data[:, -words:] += torch.eye(words)  # R starts by copying the attended symbol
        self.output_bias = nn.Parameter(torch.zeros(len(dictionary)))
        self.input_dropout = input_dropout(config)
        self.state_dropout = state_dropout(config)
        self.output_dropout = output_dropout(config)

    def start(self, source: Encoding) -> tuple[Memory, Tensor, Tensor]:
        """The memory, h_0 [B,1,H] and c_0 [B,1,H]."""
        apply, shortcuts = self.arithmetic.linear, None
        if self.source_readout is not None:
            both = torch.cat([source.annotations, source.inputs], dim=-1)
            shortcuts = apply(self.source_readout, self.input_dropout(both))
        memory = Memory(source.real, source.annotations, apply(self.attention.key, source.annotations), shortcuts)
        h = self.first_state_norm(apply(self.first_state, source.state)).tanh()
        c = self.first_cell_norm(apply(self.first_cell, source.cell)).tanh()
        return memory, h[:, None], c[:, None]

    def split_input_weight(self) -> tuple[Tensor, Tensor]:
        """The cell's weights on the previous word [4H,E] and on the context [4H,D]."""
        words = self.embed_tokens.embedding_dim
        on_word, on_context = self.cell.input.weight.split([words, self.cell.input.in_features - words], dim=1)
        return on_word, on_context

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embed_tokens(tokens) * self.embed_scale

    def step(
        self, memory: Memory, word: Tensor, h: Tensor, c: Tensor, context_mask: Tensor | float = 1.0
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One step of K hypotheses per sentence: word [B,K,E], h and c [B,K,H] give h, c and alpha [B,K,S]."""
        alpha = self.attention(h, word, memory.keys, memory.real)
        context = alpha @ memory.annotations
        h, c = self.cell(torch.cat([word, context * context_mask], dim=-1), h, c)
        return h, c, alpha

    def read_out(self, memory: Memory, word: Tensor, h: Tensor, alpha: Tensor) -> Tensor:
        """The features [B,K,E] that the output layer reads."""
        hidden = self.readout(h)
        if self.word_readout is not None and memory.shortcuts is not None:
            hidden = hidden + self.word_readout(word) + alpha @ memory.shortcuts
        return self.readout_norm(hidden).tanh()

    def output_layer(self, features: Tensor) -> Tensor:
        return self.arithmetic.affine(features, self.embed_tokens.weight, self.output_bias)

    def extract_features(self, prev_output_tokens: Tensor, encoder_out: Encoding) -> tuple[Tensor, dict[str, Any]]:
        """Teacher forcing: features [B,T,E] and attention [B,T,S], both 0 where the target is padding."""
        memory, h, c = self.start(encoder_out)
        real = prev_output_tokens.ne(self.dictionary.pad())
        words = self.input_dropout(self.embed(prev_output_tokens))
        context_mask = self.input_dropout.mask(words, memory.annotations.size(-1))
        state_mask = self.state_dropout.mask(words, self.cell.size)
        run = Decoder._force_plainly if self.arithmetic.plain else force
        features, alpha = run(self, memory, words, real, h, c, state_mask, context_mask)
        return self.output_dropout(features), {"attn": [alpha]}

    def _force_plainly(
        self,
        memory: Memory,
        words: Tensor,
        real: Tensor,
        h: Tensor,
        c: Tensor,
        state_mask: Tensor,
        context_mask: Tensor,
    ) -> tuple[Tensor, Tensor]:
        states, alphas = [], []
        context_mask = context_mask.expand(-1, words.size(1), -1)
        for t in range(words.size(1)):
            new_h, new_c, alpha = self.step(memory, words[:, t, None], h * state_mask, c, context_mask[:, t, None])
            keep = real[:, t, None, None]
            h, c = torch.where(keep, new_h, h), torch.where(keep, new_c, c)
            states.append(h)
            alphas.append(alpha * keep)
        alpha = torch.cat(alphas, dim=1)
        return self.read_out(memory, words, torch.cat(states, dim=1), alpha) * real[..., None], alpha

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: Encoding, incremental_state: dict[str, Any] | None = None
    ) -> tuple[Tensor, dict[str, Any]]:
        """Logits [B,T,V]; with `incremental_state`, as fairseq's own generator calls it, the last step's alone."""
        if incremental_state is None:
            features, extra = self.extract_features(prev_output_tokens, encoder_out)
            return self.output_layer(features), extra
        memory, h, c = self.get_incremental_state(incremental_state, "state") or self.start(encoder_out)
        word = self.embed(prev_output_tokens[:, -1:])
        h, c, alpha = self.step(memory, word, h, c)
        self.set_incremental_state(incremental_state, "state", (memory, h, c))
        return self.output_layer(self.read_out(memory, word, h, alpha)), {"attn": [alpha]}

    def reorder_incremental_state(self, incremental_state: dict[str, Any], new_order: Tensor) -> None:
        if state := self.get_incremental_state(incremental_state, "state"):
            memory, h, c = state
            reordered = memory.select(new_order), h[new_order], c[new_order]
            self.set_incremental_state(incremental_state, "state", reordered)

    def max_positions(self) -> int:
        return self.max_target_positions


class PlainStepper:
    """A `Stepper` that follows the equations."""

    def __init__(self, decoder: Decoder, source: Encoding) -> None:
        self.decoder = decoder
        self.memory, self.h, self.c = decoder.start(source)

    def read(self, tokens: Tensor) -> Tensor:
        alphas = []
        for column in tokens.split(1, dim=1):
            h, c, alpha = self.decoder.step(self.memory, self.decoder.embed(column), self.h, self.c)
            real = column.ne(self.decoder.dictionary.pad())[..., None]
            self.h, self.c = torch.where(real, h, self.h), torch.where(real, c, self.c)
            alphas.append(alpha * real)
        return torch.cat(alphas, dim=1).float()

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        word = self.decoder.embed(tokens)
        self.h, self.c, alpha = self.decoder.step(self.memory, word, self.h, self.c)
        features = self.decoder.read_out(self.memory, word, self.h, alpha)
        return self.decoder.output_layer(features).float(), alpha.float()

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        if sentences is None:
            sentences = torch.arange(len(beams), device=beams.device)
        else:
            self.memory = self.memory.select(sentences)
        self.h, self.c = self.h[sentences[:, None], beams], self.c[sentences[:, None], beams]
