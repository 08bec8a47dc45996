"""The first release's modules import from their old paths. griffe compares the names in them, in `make lint`."""

import importlib

import pytest

import ctx_fairseq

MOVED = {
    "ctx_fairseq.analysis": """attention attention_summary contrastive contrastive_sets corpus cxmi cxmi_results dump
        evaluation explorer figures3_6_heatmaps plots pronoun_rules report scoring shuffling stored systems
        table1_scores table4_window_scores table7_external_peaks table8_pronouns tables2_3_5_6_word_attention words""",
    "ctx_fairseq.generation": "decoder dump ordered_file split_files tally translator",
    "ctx_fairseq.tasks": "cautions refusals",
    "ctx_preprocessing": "markup subtitle_formats subtitle_layout subtitle_sentences subtitles",
}


@pytest.mark.parametrize("package", MOVED)
def test_a_moved_module_is_found_at_its_old_path(package):
    for name in MOVED[package].split():
        assert importlib.import_module(f"{package}.{name}") is getattr(importlib.import_module(package), name)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"{package}.nothing")


def test_old_names_are_the_same_objects():
    from ctx_fairseq.analysis.corpus import Corpus
    from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
    from ctx_fairseq.analysis.scoring import Window
    from ctx_fairseq.generation.decoder import Decoder
    from ctx_fairseq.generation.searcher import Searcher
    from ctx_fairseq.generation.translator import Translator

    assert (Corpus, Decoder, Translator) == (EvaluationSet, Searcher, ctx_fairseq.Translator)
    assert Window(["a", "b"], ["A", "B"]).limited((2, 1)) == (["a", "b"], ["B"])
