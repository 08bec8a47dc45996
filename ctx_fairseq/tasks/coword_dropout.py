"""CoWord dropout (Fernandes et al., 2021)."""

import torch
from torch import Tensor

from ..data.lexicon import EOS
from ..data.vocabulary import PAD, Vocabulary


def drop_current_words(net_input: dict[str, Tensor], rate: float, vocabulary: Vocabulary) -> dict[str, Tensor]:
    """Mask tokens of the current source unit, so that context must help."""
    tokens = net_input["src_tokens"]
    after_last_break = tokens.eq(vocabulary.break_id).flip(1).cumsum(1).flip(1).eq(0)
    current = after_last_break & tokens.lt(vocabulary.break_id) & tokens.ne(PAD) & tokens.ne(EOS)
    masked = current & torch.rand(tokens.shape, device=tokens.device).lt(rate)
    changed = {"src_tokens": tokens.masked_fill(masked, vocabulary.mask_id)}
    if "src_spelled" in net_input:
        changed["src_spelled"] = net_input["src_spelled"].masked_fill(masked, -1)
    return {**net_input, **changed}
