"""Importing the checkpoints of fairseq's own translation task."""

import json
import os
import shutil

import pytest
import sentencepiece
from sacremoses import MosesTokenizer
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from ctx_fairseq import Translator
from support.programs import (
    LSTM,
    SCHEDULE,
    TRANSFORMER,
    column,
    fairseq,
    lines_of,
    ours,
    parameters,
    train,
    write_lines,
)


def split_by_sentencepiece(text):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_prefix="spm", vocab_size=200, model_type="bpe", minloglevel=2
    )
    model = sentencepiece.SentencePieceProcessor("spm.model")
    return "--sentencepiece-model spm.model", lambda line: " ".join(model.encode(line, out_type=str))


def split_by_codes(text):
    moses = MosesTokenizer("en")
    write_lines("words", (moses.tokenize(line, return_str=True) for line in text))
    with open("words", encoding="utf-8") as words, open("codes", "w", encoding="utf-8") as codes:
        learn_bpe(words, codes, 150)
    with open("codes", encoding="utf-8") as codes:
        bpe = BPE(codes)
    return "--bpe-codes codes --moses", lambda line: bpe.process_line(moses.tokenize(line, return_str=True))


def train_stock(corpus, split_by, architecture, updates):
    """Train as fairseq's examples do. Gives the flags that name the tokenizer."""
    text = {
        f"{split}.{lang}": list(filter(None, lines_of(corpus / f"{split}.{lang}")))[:600]
        for split in ("train", "test")
        for lang in ("de", "en")
    }
    flags, split = split_by([*text["train.de"], *text["train.en"]])
    for name, lines in text.items():
        write_lines(name, map(split, lines))
    fairseq("preprocess -s de -t en --trainpref train --validpref test --testpref test --destdir bin")
    schedule = f"{SCHEDULE} --max-update {updates} --disable-validation"
    fairseq(f"train bin -s de -t en {architecture} {schedule} --save-dir stock")
    return flags


@pytest.mark.parametrize("split_by", [split_by_sentencepiece, split_by_codes])
@pytest.mark.parametrize("architecture", [TRANSFORMER, LSTM], ids=["transformer", "lstm"])
def test_an_imported_model_translates_raw_text_as_fairseq_did_and_learns_context(corpus, split_by, architecture):
    flags = train_stock(corpus, split_by, architecture, 60)
    printed = fairseq("generate bin --path stock/checkpoint_last.pt --cpu --beam 1 --max-len-b 20")
    os.mkdir("published")
    for lang in ("de", "en"):
        shutil.copy(f"bin/dict.{lang}.txt", "published")
    ours(f"import stock/checkpoint_last.pt --data published {flags} -o model.pt")
    for folder in ("bin", "published", "stock"):
        shutil.rmtree(folder)

    ours(f"translate model.pt {corpus}/test.de --beam 1 --max-len-b 20 --dump-attention dump.jsonl")
    records = [json.loads(line) for line in lines_of("dump.jsonl")]
    assert [" ".join(record["source"][:-1]) for record in records] == column(printed, "S")
    assert [" ".join(record["target"][:-1]) for record in records] == column(printed, "H")
    assert not any("@@" in record["text"] or "▁" in record["text"] for record in records)
    (scored,) = Translator.load("model.pt").score([([records[0]["source_text"]], [records[0]["target"][:-1]])])
    assert [value / 0.693147 for value in scored.log_probs] == pytest.approx(
        list(map(float, column(printed, "P")[0].split())), abs=0.02
    )
    assert "BLEU" in ours(f"evaluate --source {corpus}/test.de --reference {corpus}/test.en dump.jsonl")

    ours(f"prepare --like model.pt --train {corpus}/test --valid {corpus}/valid --out data")
    tuned = train("data", "tuned", f"{architecture} --context 2+2 --finetune-from-model model.pt --lr 0", 1)
    assert all(
        value.equal(parameters("model.pt")[name]) for name, value in parameters(tuned).items() if value.dim() > 1
    )


def test_mistakes_in_an_import_are_named(corpus, checkpoint, data, command):
    train_stock(corpus, split_by_sentencepiece, LSTM, 1)
    split_by_codes(lines_of(corpus / "test.en"))
    shutil.copytree("bin", "short")
    write_lines("short/dict.en.txt", lines_of("bin/dict.en.txt")[2:])
    for flags, message in (
        ("stock/checkpoint_last.pt --data short", "do not belong together"),
        ("stock/checkpoint_last.pt", "needs its dictionaries"),
        (f"stock/checkpoint_last.pt --data {data}", "do not belong together"),
        ("stock/checkpoint_last.pt --data bin --bpe-codes codes", "give --sentencepiece-model"),
        ("stock/checkpoint_last.pt --data bin --moses", "--moses goes with --bpe-codes"),
        ("stock/checkpoint_last.pt --data bin -s en -t de", "translates de-en"),
        ("stock/checkpoint_last.pt --data bin --context 2+2", "--context is for a Hugging Face model"),
        (f"{checkpoint('1+1')} --data bin", "needs no import"),
    ):
        assert message in command(f"import {flags} -o model.pt", fails=True)
    assert not os.path.exists("model.pt")


def test_fine_tuning_on_the_stock_folder_keeps_the_imported_tokenizer(corpus):
    flags = train_stock(corpus, split_by_sentencepiece, LSTM, 1)
    ours(f"import stock/checkpoint_last.pt --data bin {flags} -o model.pt")
    tuned = train("bin", "tuned", f"{LSTM} --context 2+2 --finetune-from-model model.pt", 1)
    assert Translator.load(tuned).tokenizer == "sentencepiece"
