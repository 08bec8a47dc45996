"""The decoder one step at a time, as the search drives it: the plain twin of `fast.stepper`."""

import torch
from torch import Tensor

from .decoder import Decoder
from .encoder import Encoding


class PlainStepper:
    """Holds K hypotheses for each of B sentences. K is 1 at first, and both may change at any `reorder`."""

    def __init__(self, decoder: Decoder, source: Encoding) -> None:
        self.decoder = decoder
        self.memory, self.h, self.c = decoder.start(source)

    def step(self, tokens: Tensor, predict: bool = True) -> tuple[Tensor | None, Tensor]:
        """Read tokens [B,K]; return the next token's logits [B,K,V] (if `predict`) and the attention [B,K,S]."""
        word = self.decoder.embed(tokens)
        self.h, self.c, alpha = self.decoder.step(self.memory, word, self.h, self.c)
        if not predict:
            return None, alpha.float()
        features = self.decoder.read_out(self.memory, word, self.h, alpha)
        return self.decoder.output_layer(features).float(), alpha.float()

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        """Keep `sentences` [B'] (None: all). Hypothesis k of sentence b continues its old hypothesis beams[b,k]."""
        if sentences is None:
            sentences = torch.arange(len(beams), device=beams.device)
        else:
            self.memory = self.memory.select(sentences)
        self.h, self.c = self.h[sentences[:, None], beams], self.c[sentences[:, None], beams]
