"""CoWord dropout (Fernandes et al., 2021)."""

import torch
from torch import Tensor

from ..data.batches import signed_segments
from ..data.lexicon import EOS
from ..data.vocabulary import PAD, Vocabulary


def drop_current_words(net_input: dict[str, Tensor], rate: float, vocabulary: Vocabulary) -> dict[str, Tensor]:
    """Mask each token of the current source unit with probability ``rate``, so that the context has to help."""
    tokens = net_input["src_tokens"]
    real = tokens.ne(PAD)
    is_text = real & tokens.lt(vocabulary.break_id) & tokens.ne(EOS) & real.cumsum(1).gt(len(vocabulary.prompt))
    current = is_text & signed_segments(tokens, vocabulary.break_id, vocabulary.next_id).eq(0)
    masked = current & torch.rand(tokens.shape, device=tokens.device).lt(rate)
    changed = {"src_tokens": tokens.masked_fill(masked, vocabulary.mask_id)}
    if "src_spelled" in net_input:
        changed["src_spelled"] = net_input["src_spelled"].masked_fill(masked, -1)
    return {**net_input, **changed}
