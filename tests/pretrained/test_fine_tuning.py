"""An imported model under fairseq's programs, and its export after training."""

import json

import pytest
import torch

from ctx_fairseq import Translator
from ctx_fairseq.data.checkpoints import average_checkpoints, save_checkpoint
from ctx_fairseq.data.lexicon import PAD
from ctx_fairseq.data.windows import Window
from ctx_fairseq.models.pretrained.origin import OUTPUT_TABLE, SOURCE_TABLE
from ctx_fairseq.plugin.export_pretrained import export_pretrained
from ctx_fairseq.systems.cache import cached_checkpoint
from ctx_preprocessing.errors import InputError
from support.pretrained import ENGLISH, GERMAN, Reference
from support.programs import column, generate, lines_of, ours, parameters, train, write_lines


@pytest.fixture
def tune(imported, tmp_path):
    """Fine-tune a family's model on four sentence pairs, in the data folder ``data``."""

    def run(family, flags, updates=2, folder="tuned", start=None):
        if not (tmp_path / "data").exists():
            write_lines("text.en", ENGLISH)
            write_lines("text.de", GERMAN)
            ours(f"prepare --like {imported(family)} --train text --valid text --test text --workers 1 --out data")
        model = (
            f"--arch ctx_pretrained --finetune-from-model {start or imported(family)} --required-batch-size-multiple 1"
        )
        return train("data", folder, f"{model} --criterion context_cross_entropy {flags}", updates)

    return run


def test_a_tuned_model_learns_and_is_the_same_on_every_entry_point(tune, imported):
    tuned = tune("flan-t5", "--context 2+2 --dropout 0 --lr 0.02 --save-interval 12 --disable-validation", 12)
    save_checkpoint(average_checkpoints([tuned, tuned]), "average.pt")
    before, after, average = (
        Translator.load(path, cpu=True, precision="fp32", max_len_b=8)
        for path in (imported("flan-t5", "2+2"), tuned, "average.pt")
    )
    losses = [-sum(model.score([(ENGLISH[:2], GERMAN[:2])])[0].log_probs) for model in (before, after)]
    assert losses[1] < 0.6 * losses[0]
    assert (
        column(generate("data", tuned, "--max-len-b 8"), "D")
        == after.translate(ENGLISH, plain=True)
        == average.translate(ENGLISH, plain=True)
    )


def test_a_tuned_model_gets_its_own_translations_as_context_unless_told_otherwise(tune):
    tuned = tune("flan-t5", "--context 2+2 --disable-validation", 1)
    for flags, mode in (("", "own"), ("--plain", "free"), ("--target-context free", "free")):
        ours(f"translate {tuned} text.en --max-len-b 3 --dump-attention dump.jsonl -o out.de {flags}")
        assert {json.loads(line)["target_context"] for line in lines_of("dump.jsonl")} == {mode}


@pytest.mark.parametrize("family, breaks", [("flan-t5", [0, 1, 1, 2]), ("marian", [0, 1, 2, 2])])
def test_t5_is_given_less_context_rather_than_a_window_that_it_would_not_finish(tune, family, breaks):
    tuned = tune(family, "--context 3+3 --disable-validation", 1)
    pieces = len(Translator.load(tuned, cpu=True).task.lexicon.source_pipeline.encode("lamp"))
    write_lines("long.en", [*[" ".join(["lamp"] * (30 // pieces))] * 3, "lamp"])
    search = "--plain --target-context reference --reference text.de --max-len-b 3"
    ours(f"translate {tuned} long.en {search} --dump-attention dump.jsonl -o out.de")
    assert [json.loads(line)["source"].count("_BREAK_") for line in lines_of("dump.jsonl")] == breaks


@pytest.mark.parametrize("family, token", [("flan-t5", "<extra_id_0>"), ("marian", "_BREAK_"), ("m2m100", "_BREAK_")])
def test_an_exported_context_model_scores_windows_as_ours_does(tune, family, token):
    tuned = tune(family, "--context 2+2 --label-smoothing 0.1 --coword-dropout 0.1")
    assert export_pretrained(tuned, "out") == {"_BREAK_": token}
    [unit] = Translator.load(tuned, cpu=True, precision="fp32").score([(ENGLISH[:2], GERMAN[:2])])
    theirs = Reference(family, "out").log_probs(f"{token} ".join(ENGLISH[:2]), f"{token} ".join(GERMAN[:2]))
    assert unit.log_probs == pytest.approx(theirs[-len(unit.log_probs) :], abs=1e-4)


def test_marians_pad_row_stays_zero_in_training_and_out_of_the_exported_softmax(tune):
    tuned = tune("marian", "--label-smoothing 0.1")
    assert not parameters(tuned)[OUTPUT_TABLE][PAD].any()
    export_pretrained(tuned, "out")
    exported = Reference("marian", "out")
    logits = exported.model(**exported.tokenizer(ENGLISH[0], text_target=GERMAN[0], return_tensors="pt")).logits
    assert not logits.softmax(-1)[..., exported.tokenizer.pad_token_id].any()


def test_a_pair_that_the_model_lacks_is_refused_until_it_is_tuned_and_then_survives_export(hub_folder, command):
    command(f"import {hub_folder('t5')} -s de -t en --context 2+2 -o start.pt")
    write_lines("text.en", ENGLISH)
    write_lines("text.de", GERMAN)
    ours("prepare --like start.pt --train text --valid text --test text --workers 1 --out data")
    with pytest.raises(InputError, match="does not translate from de to en"):
        generate("data", "start.pt")
    flags = "--arch ctx_pretrained --finetune-from-model start.pt --context 2+2 --criterion context_cross_entropy"
    tuned = train("data", "tuned", flags, 1)
    assert len(column(generate("data", tuned, "--max-len-b 4"), "D")) == len(GERMAN)
    export_pretrained(tuned, "out")
    again = cached_checkpoint("out", "de", "en", "2+2")
    assert Translator.load(again).window == Translator.load(tuned).window == Window(2, 2, "break")


def test_frozen_embeddings_stay_and_a_run_resumes_exactly(tune, imported):
    flags = "--context 2+1 --freeze-embeddings --attention-layer 2"
    before, whole = parameters(imported("mbart50")), parameters(tune("mbart50", flags, 2, "whole"))
    changed = {name for name in before if not torch.equal(before[name], whole[name])}
    assert "decoder.stack.layers.0.fc1.weight" in changed and not changed & {SOURCE_TABLE, OUTPUT_TABLE}
    tune("mbart50", flags, 1)
    resumed = tune("mbart50", flags, 2)
    torch.testing.assert_close(parameters(resumed), whole, atol=0, rtol=0)
    assert Translator.load(resumed, cpu=True).searcher.models[0].decoder.attention_layer == 2


def test_further_markers_get_distinct_rows_and_segment_embeddings_are_not_exported(tune, imported):
    tuned = tune("t5", "--context 2+1 --following 1 --segment-embeddings --freeze-embeddings")
    added = parameters(tuned)[SOURCE_TABLE][len(parameters(imported("t5"))[SOURCE_TABLE]) :]
    assert len(added.unique(dim=0)) == len(added) > 0 and added.all()
    with pytest.raises(InputError, match="--segment-embeddings"):
        export_pretrained(tuned, "out")
    again = tune("t5", "--context 1+1 --following 1", folder="again", start=tuned)
    assert export_pretrained(again, "out")["_NEXT_"] == "_NEXT_"


def test_only_imported_models_are_tuned_or_exported(data, checkpoint):
    with pytest.raises(InputError, match="needs --finetune-from-model"):
        train(data, "none", "--arch ctx_pretrained")
    with pytest.raises(InputError, match="not a model imported from Hugging Face"):
        train(data, "other", f"--arch ctx_pretrained --finetune-from-model {checkpoint('1+1')}")
    with pytest.raises(InputError, match="only a model that was imported"):
        export_pretrained(checkpoint("1+1"), "out")
