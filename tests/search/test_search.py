from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator

from ctx_fairseq import Translator
from ctx_fairseq.data.lexicon import EOS
from ctx_fairseq.search.hypothesis import Request
from ctx_fairseq.search.passage import Passage
from ctx_fairseq.search.searcher import coverage_terms, length_normalised
from ctx_fairseq.search.settings import SearchSettings
from ctx_preprocessing.errors import InputError
from support.programs import train

PLAIN = {"coverage_penalty": 0, "overattention_penalty": 0}
PENALTIES = {"length_alpha": 0.6, "coverage_penalty": 0.4, "overattention_penalty": 1.0}


def searcher_of(translator, batch_size=None, **search):
    settings = SearchSettings(**{"max_len_b": 30, **PLAIN, **search})
    return replace(translator.searcher, settings=settings, keep_attention=True, batch_size=batch_size)


def passage_of(translator, lines):
    return Passage.of(translator.searcher.framing, [translator._source.encode(line, "") for line in lines if line])


def requests_for(translator, lines):
    windows = passage_of(translator, lines).windows
    return [Request(windows.source(unit), may_break=True) for unit in range(20)]


def assert_same(ours, theirs):
    assert ours.ids.tolist() == theirs.ids.tolist()
    assert ours.score == pytest.approx(theirs.score, abs=1e-4)
    np.testing.assert_allclose(ours.log_probs, theirs.log_probs, atol=1e-4)
    np.testing.assert_allclose(ours.attention, theirs.attention, atol=1e-4)


@pytest.mark.parametrize(
    ("coverage", "scope", "expected"),
    [([1.0, 0.5], [1, 1], -0.1386), ([1.5, 3.0], [1, 1], -1.0), ([0.0, 3.0, 1.0], [0, 0, 1], 0), ([0.0], [1], -2.7631)],
)
def test_coverage_terms(coverage, scope, expected):
    settings = SearchSettings(coverage_penalty=0.2, overattention_penalty=0.5)
    assert coverage_terms(np.array(coverage), np.array(scope, bool), settings) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("search", "expected"), [({"length_alpha": 2.0}, -3.5), ({"lenpen": 1.0}, -2.0), ({"unnormalized": True}, -14)]
)
def test_length_term(search, expected):
    assert length_normalised(np.array(-14.0), np.array(7), SearchSettings(**search)) == pytest.approx(expected)


@pytest.mark.parametrize("search", [{}, {"temperature": 1.3}, {"min_len": 6}])
@pytest.mark.parametrize("system", ["3+3", "transformer", "lstm"])
def test_without_penalties_it_finds_what_fairseq_finds(translator, source, system, search):
    model = translator(system)
    searcher, requests = searcher_of(model, beam=4, nbest=2, **search), requests_for(model, source)
    generator = SequenceGenerator(searcher.models, model.task.target_dictionary, beam_size=4, max_len_b=30, **search)
    for request, found in zip(requests, searcher.search(requests), strict=True):
        (expected,) = generator.generate(searcher.models, {"net_input": searcher.collation.net_input([request.source])})
        assert [one.ids.tolist() for one in found] == [one["tokens"].tolist() for one in expected[:2]]
        assert found[0].score == pytest.approx(expected[0]["score"].item(), abs=1e-4)


def test_no_ngram_is_repeated_within_a_unit(translator, source):
    def repeats(**search):
        found = searcher_of(translator("3+3"), min_len=15, **search).search(requests_for(translator("3+3"), source))
        break_id = translator("3+3").searcher.framing.target.break_id
        units = [best.ids[part] for (best,) in found for part in best.segments(break_id) if part]
        return sum(len(set(pairwise(ids))) < len(ids) - 1 for ids in units)

    assert repeats(no_repeat_ngram_size=2) == 0 < repeats()


@pytest.mark.parametrize("system", ["prefix", "3+3", "transformer", "lstm"])
def test_the_batch_size_changes_nothing(translator, source, system):
    model = translator(system)
    alone, together = (searcher_of(model, size, **PENALTIES).search(requests_for(model, source)) for size in (1, 16))
    for (one,), (other,) in zip(alone, together, strict=True):
        assert_same(one, other)


@pytest.mark.parametrize("system", ["prefix", "3+3", "transformer", "lstm"])
def test_forcing_an_output_gives_its_score_and_attention(translator, source, system):
    searcher, requests = searcher_of(translator(system), **PENALTIES), requests_for(translator(system), source)
    found = [best for (best,) in searcher.search(requests)]
    for request, one, other in zip(requests, found, searcher.force(requests, [one.ids for one in found]), strict=True):
        assert_same(one, other)
        assert one.attention.shape == (len(one.ids), len(request.source.ids))
        np.testing.assert_allclose(one.attention.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("longest", [3, 30])  # with 3, the others have ended while a prefix is still being read
@pytest.mark.parametrize("system", ["3+3", "transformer"])
def test_prefixes_of_different_lengths_share_a_batch(translator, source, system, longest):
    searcher = searcher_of(translator(system), max_len_b=longest, **PENALTIES)
    prefix = np.array([*range(10, 16), searcher.framing.target.break_id])
    requests = requests_for(translator(system), source)[:3]
    requests = [Request(one.source, prefix=prefix[7 - n :]) for one, n in zip(requests, (0, 2, 7), strict=True)]
    for request, (found,) in zip(requests, searcher.search(requests), strict=True):
        assert_same(found, searcher.search([request])[0][0])
        assert_same(found, searcher.force([request], [found.ids])[0])
        assert found.ids[: len(request.prefix)].tolist() == request.prefix.tolist()
        assert found.ids[len(request.prefix)] != EOS


def test_candidates_stay_in_one_batch_with_their_source(translator, source, monkeypatch):
    searcher, encoded = replace(translator("2+2").searcher, max_tokens=100), []
    requests = [Request(one.source) for one in requests_for(translator("2+2"), source)] * 3
    hook = searcher.models[0].encoder.lstm.register_forward_hook(lambda _, given, __: encoded.append(len(given[0])))
    searcher.force(requests, [np.array([10 + row // 20, EOS]) for row in range(60)])
    hook.remove()
    assert len(encoded) > 1 and sum(encoded) == len({one.source.ids.tobytes() for one in requests})


def test_int8_keeps_the_penalties_and_attention(translator, checkpoint, source):
    rounded = searcher_of(Translator.load(checkpoint("3+3"), cpu=True, precision="int8"), **PENALTIES)
    exact, requests = searcher_of(translator("3+3"), **PENALTIES), requests_for(translator("3+3"), source)
    found = [best for (best,) in rounded.search(requests)]
    for one, true in zip(found, exact.force(requests, [one.ids for one in found]), strict=True):
        assert 0 < abs(one.score - true.score) < 0.3
        np.testing.assert_allclose(one.attention, true.attention, atol=0.1)


def test_int8_is_refused_where_it_cannot_apply(translator, checkpoint, data, tmp_path):
    with pytest.raises(InputError, match="int8 is for ctx_lstm and pretrained"):
        Translator.load(checkpoint("lstm"), precision="int8")
    with pytest.raises(InputError, match="int8 is for the CPU"):
        replace(translator("2+2").searcher, models=[torch.nn.Linear(1, 1, device="meta")], precision="int8")
    with pytest.raises(InputError, match="int8 is for translating"):
        train(data, tmp_path, "--precision int8", 1)


@pytest.mark.parametrize("scope", ["current", "all"])
def test_the_score_follows_the_formula_over_the_scope(translator, source, scope):
    model = translator("2+1")
    passage, searcher = passage_of(model, source), searcher_of(model, nbest=3, coverage_scope=scope, **PENALTIES)
    (outputs,) = passage.translate(searcher, [1])
    first = passage.windows.source_units.sizes[0] if scope == "current" else 0
    for found in (output.hypothesis for output in outputs):
        coverage = found.attention.sum(axis=0)[first:]
        expected = found.log_probs.sum() / ((5 + len(found.ids)) / 6) ** 0.6
        expected += 0.4 * np.log(coverage.clip(1e-6, 1)).sum() - max(0, coverage.max() - 1)
        assert found.score == pytest.approx(expected, abs=1e-3)
    scores = [output.hypothesis.score for output in outputs]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)


def test_an_ensemble_averages_probabilities_and_attention(translator, checkpoint, source):
    members = [translator("2+1"), translator("lstm")]
    ensemble = searcher_of(Translator.load([checkpoint("2+1"), checkpoint("lstm")], cpu=True, precision="fp32"))
    requests = requests_for(members[0], source)[:4]
    for request, (found,) in zip(requests, ensemble.search(requests), strict=True):
        one, other = (searcher_of(member).force([request], [found.ids])[0] for member in members)
        mean = (np.exp(one.log_probs) + np.exp(other.log_probs)) / 2
        np.testing.assert_allclose(np.exp(found.log_probs), mean, atol=1e-4)
        np.testing.assert_allclose(found.attention, (one.attention + other.attention) / 2, atol=1e-4)


@pytest.mark.parametrize(
    "search",
    [{"beam": 0}, {"nbest": 9, "beam": 2}, {"coverage_penalty": float("nan")}, {"length_alpha": 1.0, "lenpen": 2.0}],
)
def test_impossible_settings_name_their_flag(search):
    with pytest.raises(InputError, match="--" + next(iter(search)).replace("_", "-")):
        SearchSettings(**search)
