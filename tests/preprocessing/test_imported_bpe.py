"""Held to the libraries behind fairseq's ``--tokenizer moses --bpe subword_nmt``."""

import io
from pathlib import Path

import pytest
from sacremoses import MosesTokenizer
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.imported_bpe import ImportedBPE
from ctx_preprocessing.tokenization import load_tokenization

LINES = ['We\'re at the well-known "Gull & Ferry" [sic].', "The ferry isn't well-kept, Mr. Otto."] * 2
MOSES = MosesTokenizer("en")


def trained(tokenize, merges=25, moses=True):
    """The tokenization of a model trained on LINES, and the pieces that it was trained on."""
    tokenized, codes = [tokenize(line) for line in LINES], io.StringIO()
    learn_bpe(tokenized, codes, merges)
    Path("codes").write_text(codes.getvalue())
    rows = [BPE(codes).process_line(line).split() for line in tokenized]
    symbols = ["<s>", "<pad>", "</s>", "<unk>", *(piece for row in rows for piece in row)]
    return load_tokenization(ImportedBPE.from_file("codes", "en", symbols, moses).to_state()), rows


@pytest.mark.parametrize("merges", [12, 200])
@pytest.mark.parametrize("escape", [False, True])
@pytest.mark.parametrize("dashes", [False, True])
def test_the_dictionary_shows_how_moses_was_run(merges, escape, dashes):
    model, rows = trained(lambda line: MOSES.tokenize(line, dashes, True, escape), merges)
    assert list(map(model.encode, LINES)) == rows
    assert list(map(model.decode, rows)) == LINES
    assert model.words(rows[0])[1][1] == "'re"


def test_a_model_of_plain_lower_case_text_gets_such_text():
    model, rows = trained(lambda line: MOSES.tokenize(line, return_str=True).lower())
    assert model.encode("We’re at the well-known “Gull & Ferry” [sic].") == rows[0]


def test_without_moses_only_spaces_part_words():
    model, rows = trained(str, moses=False)
    assert list(map(model.encode, LINES)) == rows and model.decode(rows[0]) == LINES[0]


@pytest.mark.parametrize(
    "codes, symbols, pieces",
    [
        ("#version: 0.2\r\na b\r\nab c</w>\r\n\r\n", "abc ab@@ c", "abc"),
        ("#version: 0.2\na b\nab c</w>\n", "ab@@ c", "ab@@ c"),
        ("a b 9\nab c</w> 7\n", "abc ab@@ c", "abc"),
        ("a b\nab c\nabc </w>\n", "abc", "abc"),
        ("a b\nab c\nabc </w>\n", "abc@@", "abc"),
    ],
)
def test_the_formats_of_codes(codes, symbols, pieces):
    Path("codes").write_text(codes)
    assert ImportedBPE.from_file("codes", "en", symbols.split(), False).encode("abc") == pieces.split()


@pytest.mark.parametrize("text, message", [("a b</w>\nc\n", "codes:2: not BPE"), ("the 9\nof 7\n", "a dictionary")])
def test_a_wrong_file(text, message):
    Path("codes").write_text(text)
    with pytest.raises(InputError, match=message):
        ImportedBPE.from_file("codes", "en", [], False)
