"""Our T5 modules against transformers' own."""

import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from ctx_fairseq.models.pretrained.t5 import T5

SIZES = {"vocab_size": 30, "d_model": 8, "d_kv": 6, "d_ff": 12, "num_layers": 3, "num_decoder_layers": 2}


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("kind", ["relu", "gelu", "gated-gelu", "gated-silu"])
def test_states_attention_dropout_and_gradients_are_those_of_transformers(kind, is_training):
    torch.manual_seed(0)
    config = T5Config(**SIZES, num_heads=2, feed_forward_proj=kind, attn_implementation="eager")
    models = T5ForConditionalGeneration(config), T5(config.to_dict())
    for side in ("encoder", "decoder"):
        theirs, ours = (getattr(model, side) for model in models)
        assert [*ours.state_dict()] == [*theirs.state_dict()]  # a stored optimizer knows them by their order
        ours.load_state_dict(theirs.state_dict())
    source, target = torch.randn(2, 140, 8), torch.randint(30, (2, 135))  # beyond the last bucket of distances
    real, direction, results = torch.arange(140) < torch.tensor([[140], [7]]), torch.randn(2, 135, 8), []
    for model in models:
        torch.manual_seed(1)
        states = model.train(is_training).encoder(inputs_embeds=source, attention_mask=real).last_hidden_state
        given = {"encoder_hidden_states": states, "encoder_attention_mask": real, "output_attentions": True}
        output = model.decoder(input_ids=target, use_cache=False, **given)
        parameters = [*model.encoder.block.parameters(), *model.decoder.parameters()]
        gradients = torch.autograd.grad((output.last_hidden_state * direction).mean(), parameters)
        results.append([output.last_hidden_state, *output.cross_attentions, *gradients])
    torch.testing.assert_close(*results, atol=2e-5, rtol=1e-4)
