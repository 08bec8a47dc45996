import pytest
import torch
from torch.testing import assert_close

from ctx_fairseq.models.segments import SegmentedEmbedding, add_segment_embeddings

BREAK = 8
TRANSFORMER = {
    "encoder_embed_dim": 8,
    "encoder_ffn_embed_dim": 8,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "share_all_embeddings": True,
}
LSTM = {"encoder_embed_dim": 8, "decoder_embed_dim": 8, "decoder_out_embed_dim": 8}


def test_distances_count_back_from_the_current_unit():
    table = SegmentedEmbedding(torch.nn.Embedding(9, 1, padding_idx=1, _weight=torch.zeros(9, 1)), BREAK, 3)
    table.segment_embedding.data = torch.tensor([[10.0], [11.0], [12.0]])
    tokens = torch.tensor([[4, 8, 4, 8, 4, 8, 4, 2], [1, 1, 1, 4, 8, 4, 4, 2], [4, 2, 1, 1, 1, 1, 1, 1]])
    assert table(tokens)[..., 0].tolist() == [
        [12, 12, 12, 12, 11, 11, 10, 10],
        [0, 0, 0, 11, 11, 10, 10, 10],
        [10, 10, 0, 0, 0, 0, 0, 0],
    ]


@pytest.mark.parametrize(("arch", "flags"), [("ctx_lstm", {}), ("transformer", TRANSFORMER), ("lstm", LSTM)])
def test_adding_them_keeps_the_model_and_its_keys(build, sample, arch, flags):
    model = build(arch, **flags)
    inputs = [sample["net_input"][name] for name in ("src_tokens", "src_lengths", "prev_output_tokens")]
    before, keys, count = model(*inputs)[0], set(model.state_dict()), len(list(model.parameters()))
    add_segment_embeddings(model, BREAK, 2)
    assert set(model.state_dict()) == keys | {"encoder.embed_tokens.segment_embedding"}
    assert len(list(model.parameters())) == count + 1
    after = model(*inputs)[0]
    assert_close(after, before)
    after.square().sum().backward()
    assert model.encoder.embed_tokens.segment_embedding.grad.ne(0).all()


def test_a_spelled_word_keeps_its_segment(build, sample):
    model = build()
    del sample["net_input"]["prev_output_tokens"]
    before = model.encoder(**sample["net_input"]).inputs
    add_segment_embeddings(model, BREAK, 2)
    model.encoder.embed_tokens.segment_embedding.data[1] = 1
    shift = model.encoder(**sample["net_input"]).inputs - before
    assert_close(shift[0, :, 0], torch.tensor([1.0, 1, 1, 1, 0, 0, 0]))
