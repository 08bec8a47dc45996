"""Segment embeddings (Lupo et al., 2023): a learned vector for each distance from the current unit."""

import torch
from fairseq.models import FairseqEncoderDecoderModel
from torch import Tensor, nn

from ctx_preprocessing.errors import InputError


class SegmentedEmbedding(nn.Embedding):
    """Shares the weight of `table`, and adds a vector chosen by the number of breaks from a token to the row's end."""

    def __init__(self, table: nn.Embedding, break_index: int, distances: int) -> None:
        super().__init__(table.num_embeddings, table.embedding_dim, table.padding_idx, _weight=table.weight.data)
        self.weight = table.weight
        self.break_index = break_index
        self.segment_embedding = nn.Parameter(table.weight.new_zeros(distances, table.embedding_dim))

    def forward(self, tokens: Tensor) -> Tensor:
        """[B,S] to [B,S,E]. A break belongs to the segment that it ends; far segments share the last vector."""
        distance = tokens.eq(self.break_index).flip(-1).cumsum(-1).flip(-1).clamp(max=len(self.segment_embedding) - 1)
        segments = torch.embedding(self.segment_embedding, distance)
        if self.padding_idx is not None:
            segments = segments * tokens.ne(self.padding_idx)[..., None]
        return super().forward(tokens) + segments


def add_segment_embeddings(model: FairseqEncoderDecoderModel, break_index: int, distances: int) -> None:
    """Give the source side vectors for distances 0 to `distances` - 1. They start at zero, so the model is unchanged.

    A decoder that shares the encoder's embeddings goes on sharing the weight, without the vectors.
    """
    table = getattr(model.encoder, "embed_tokens", None)
    if not isinstance(table, nn.Embedding):
        raise InputError(f"--segment-embeddings: the encoder of {type(model).__name__} has no table `embed_tokens`")
    model.encoder.embed_tokens = SegmentedEmbedding(table, break_index, distances)
