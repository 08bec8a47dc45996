"""Character backoff: a vector for a word from its spelling."""

import torch
from torch import Tensor, nn

from .arithmetic import Arithmetic
from .config import ContextLSTMConfig
from .lstm import TwoWayLSTM

# Latin, Greek, Cyrillic, Hebrew and Arabic letters have a row each; higher code points wrap around.
ALPHABET_SIZE = 2048


class CharacterEncoder(nn.Module):
    """[last forward state ; first backward state] of a two-way LSTM over characters."""

    def __init__(self, config: ContextLSTMConfig, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.embed_characters = nn.Embedding(ALPHABET_SIZE, config.char_embed_dim)
        self.lstm = TwoWayLSTM(config, arithmetic, config.char_embed_dim, config.embed_dim // 2)

    def forward(self, spellings: Tensor) -> Tensor:
        """Code points [W,C], padded with 0, to vectors [W,E]."""
        real = spellings.ne(0)
        real[:, 0] = True  # an empty spelling reads as one NUL
        f, b = self.lstm(self.embed_characters(spellings % ALPHABET_SIZE), real)
        return torch.cat([f.state, b.state], dim=-1)

    def zero(self) -> Tensor:
        """0 as a function of every parameter: data-parallel training waits for a gradient for each of them."""
        return torch.cat([parameter.flatten()[:0] for parameter in self.parameters()]).sum()
