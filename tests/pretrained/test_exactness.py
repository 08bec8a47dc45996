"""An imported model computes what transformers computes, on every path, and is exported as it came."""

import pytest
import torch

from ctx_fairseq import Translator
from ctx_fairseq.data.lexicon import PAD
from ctx_fairseq.models.objective import Choice, Objective
from ctx_fairseq.models.pretrained.layers import QuickDropout
from ctx_fairseq.plugin.export_pretrained import export_pretrained
from ctx_fairseq.search.hypothesis import Request
from support.pretrained import ENGLISH, FAMILIES, GERMAN, Reference

REAL = [pytest.param(name, marks=pytest.mark.weights) for name in ("google-t5/t5-small", "google/flan-t5-small")]
LAYOUTS = ("t5", "flan-t5", "marian", "mbart25", "nllb")
PLAIN_SEARCH = {"beam": 1, "coverage_penalty": 0, "overattention_penalty": 0}


def scores(translator, sources=ENGLISH, targets=GERMAN):
    return [unit.log_probs for unit in translator.score(([s], [t]) for s, t in zip(sources, targets, strict=True))]


@pytest.mark.parametrize("family", [*FAMILIES, *REAL])
def test_scores_and_greedy_output_are_transformers_own_before_and_after_export(family, hub_folder, imported, tmp_path):
    reference = Reference(family, family if "/" in family else hub_folder(family))
    translator = Translator.load(imported(family), precision="fp32", cpu=True)
    export_pretrained(imported(family), tmp_path / "out")
    exported = Reference(family, tmp_path / "out")
    for ours, source, target in zip(scores(translator), ENGLISH, GERMAN, strict=True):
        assert ours == pytest.approx(reference.log_probs(source, target), abs=1e-4)
        assert exported.log_probs(source, target) == reference.log_probs(source, target)

    # A random model would also choose what no trained one does: special tokens, and rows without a token.
    tokenizer, rows = reference.tokenizer, len(reference.model.lm_head.weight)
    named = len(getattr(tokenizer, "target_encoder", None) or tokenizer.get_vocab())
    never = [
        *set(tokenizer.all_special_ids) - {tokenizer.eos_token_id, *reference.forced.values()},
        *range(named, rows),
    ]
    never += tokenizer.convert_tokens_to_ids([">>nld<<", ">>deu<<"]) if family == "marian-multi" else []
    options = {"suppress_tokens": never, "min_new_tokens": 1 + reference.tags}
    if reference.forced:
        options["bad_words_ids"] = [[*reference.forced.values()]]
    wanted = [reference.greedy(line, 12, **options) for line in ENGLISH]
    assert translator.translate(ENGLISH, plain=True, max_len_a=0, max_len_b=12, **PLAIN_SEARCH) == wanted


@pytest.fixture(params=LAYOUTS)
def model(request, imported):
    return Translator.load(imported(request.param, "2+2"), precision="fp32", cpu=True).searcher.models[0]


def batch():
    """Sources padded on the left, on the right and not at all; targets that share their starts."""
    source = torch.tensor([[PAD, PAD, 7, 8, 2], [9, 10, 2, PAD, PAD], [11, 12, 13, 14, 2]])
    return source, torch.tensor([[2, 20, 21, 22], [2, 20, 23, PAD], [2, 20, 21, 24]])


@torch.no_grad()
def test_scoring_shared_sources_and_prefixes_equals_the_plain_forward(model):
    source, previous = batch()
    order, real = torch.tensor([0, 0, 0, 1, 2, 2]), previous.repeat(2, 1).ne(PAD)
    fast, fast_extra = model.decoder(previous.repeat(2, 1), model.encoder(source).select(order))
    model.arithmetic.plain = True
    plain, plain_extra = model(source[order], None, previous.repeat(2, 1))
    torch.testing.assert_close(fast[real], plain[real], atol=1e-4, rtol=1e-5)
    attention = plain_extra["attn"][0]
    torch.testing.assert_close(fast_extra["attn"][0][real], attention[real], atol=1e-5, rtol=0)
    torch.testing.assert_close(attention.sum(dim=2), torch.ones(6, 4))
    assert not attention.transpose(1, 2)[source[order] == PAD].any()


@torch.no_grad()
def test_the_stepper_follows_reordered_beams_and_leaving_sentences(model):
    source, _ = batch()
    stepper, history, kept = model.start_search({"src_tokens": source}), torch.full((3, 1, 1), 2), torch.arange(3)
    moves = [(None, [[0, 0]] * 3), (None, [[1, 0], [1, 1], [0, 1]]), ([2, 0], [[1, 0, 1], [0, 0, 1]]), ([1], [[2]])]
    for number, (sentences, beams) in enumerate([*moves, (None, [[0]])]):
        logits, attention = stepper.step(history[..., -1])
        model.arithmetic.plain = True
        wanted, extra = model(source[kept].repeat_interleave(history.size(1), 0), None, history.flatten(0, 1))
        model.arithmetic.plain = False
        torch.testing.assert_close(logits.flatten(0, 1), wanted[:, -1], atol=1e-4, rtol=1e-5)
        torch.testing.assert_close(attention.flatten(0, 1), extra["attn"][0][:, -1], atol=1e-5, rtol=0)
        beams, rows = torch.tensor(beams), torch.tensor(sentences or range(len(kept)))
        stepper.reorder(sentences and rows, beams)
        tokens = 10 * (number + 1) + torch.arange(beams.numel()).view(*beams.shape, 1)
        history, kept = torch.cat([history[rows[:, None], beams], tokens], dim=2), kept[rows]


@torch.no_grad()
def test_prefixes_of_uneven_lengths_are_read_at_once(model):
    (source, previous), rows, lengths = batch(), torch.arange(3), torch.tensor([3, 0, 1])
    stepper, is_read = model.start_search({"src_tokens": source}), torch.arange(4) < lengths[:, None]
    opening = stepper.read(previous.masked_fill(~is_read, PAD))
    logits, _ = stepper.step(previous[rows, lengths, None])
    model.arithmetic.plain = True
    wanted, extra = model(source, None, previous)
    torch.testing.assert_close(logits[:, 0], wanted[rows, lengths], atol=1e-4, rtol=1e-5)
    torch.testing.assert_close(opening[is_read], extra["attn"][0][is_read], atol=1e-5, rtol=0)


def test_the_fast_loss_has_the_gradients_of_the_plain_forward(model):
    source, previous = batch()
    positions = previous.ne(PAD).flatten().nonzero()[:, 0]
    choice = Choice(30 + positions[1::2], 30 + positions, 2)
    objective = Objective(positions, 30 + positions, torch.linspace(0.5, 1, len(positions)), 0.1, choice)
    trained, results = [p for p in model.parameters() if p.requires_grad], []
    for model.arithmetic.plain in (False, True):
        loss, _ = model(source, None, previous, objective=objective)
        results.append([loss, *torch.autograd.grad(loss, trained)])
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("family", ["t5", "flan-t5"])
def test_tuning_t5_has_dropout_where_its_twin_has_it_and_the_gradients_of_its_attention(family, imported, monkeypatch):
    monkeypatch.setattr(QuickDropout, "forward", lambda layer, x: x * (1 - layer.p * layer.training))
    monkeypatch.setattr("torch.nn.functional.dropout", lambda x, p, training: x * (1 - p * training))
    model = Translator.load(imported(family, "2+2"), precision="fp32", cpu=True).searcher.models[0].train()
    source, previous = batch()
    real, trained, results = previous.ne(PAD), [p for p in model.parameters() if p.requires_grad], []
    for model.arithmetic.plain in (False, True):
        states, extra = model.decoder.extract_features(previous, model.encoder(source))
        attention = extra["attn"][0][real]
        attention = attention / attention.sum(dim=1, keepdim=True)  # the twin returns it after dropout
        total = states[real].sin().sum() + attention.square().sum()
        results.append([states[real], attention, *torch.autograd.grad(total, trained, materialize_grads=True)])
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)


def test_packed_weights_are_not_used_after_an_update(model):
    source, previous = batch()
    with torch.no_grad():
        before = model(source, None, previous)[0]
        model.train()
        model.decoder.output_projection.weight.data.mul_(2)
        after = model.eval()(source, None, previous)[0]
    assert not torch.allclose(before, after)
    torch.testing.assert_close(after[0], model(source, None, previous)[0][0], atol=1e-3, rtol=1e-4)


def test_bf16_is_near_fp32(imported):
    exact, rounded = (scores(Translator.load(imported("marian"), precision=p, cpu=True))[0] for p in ("fp32", "bf16"))
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.3)


@pytest.mark.parametrize("family", ["t5", "marian"])
def test_int8_searches_near_fp32_whatever_the_batch_and_scores_in_fp32(imported, family):
    exact, rounded = (Translator.load(imported(family), precision=p, cpu=True, max_len_b=4) for p in ("fp32", "int8"))
    requests, searcher = [Request(exact._source.encode(line, "")) for line in ENGLISH], rounded.searcher
    found = [best for (best,) in searcher.search(requests)]
    for request, one, true in zip(requests, found, exact.searcher.force(requests, [x.ids for x in found]), strict=True):
        assert 1e-5 < abs(one.log_probs - true.log_probs).max() < 0.5
        assert searcher.search([request])[0][0].log_probs == pytest.approx(one.log_probs, abs=1e-3)
    assert scores(rounded) == scores(exact)


def test_candidates_that_share_their_start_score_as_each_does_alone(imported, monkeypatch):
    monkeypatch.setattr("ctx_fairseq.models.contract._CHUNK", 5)
    translator = Translator.load(imported("nllb", "2+2"), precision="fp32", cpu=True)
    windows = [(ENGLISH[:2], [GERMAN[0], f"{word} ist hell."]) for word in ("Sie", "Er", "Sie selbst", "Sie")]
    for window, together in zip(windows, translator.score(windows), strict=True):
        assert together.log_probs == pytest.approx(translator.score([window])[0].log_probs, abs=1e-4)
