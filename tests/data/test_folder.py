"""Data folders: ours as fairseq reads them, fairseq's as we read and index them, and damaged ones."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ctx_fairseq.data.folder import DataFolder
from ctx_preprocessing.errors import InputError
from support.text import contents, starts, stored, write_corpus


@pytest.fixture(scope="module")
def preprocessed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    write_corpus(folder / "train", "a b\nb@@ c\nc\n", "x\ny y\nz\n")
    line = [
        Path(sys.executable).with_name("fairseq-preprocess"),
        *["-s", "de", "-t", "en", "--trainpref", "train", "--destdir", "data"],
    ]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)
    return folder / "data"


@pytest.fixture
def stock(preprocessed):
    shutil.copytree(preprocessed, "data")


@pytest.fixture
def ours(prepare):
    write_corpus()
    prepare("--source-words")


def test_fairseq_reads_our_folder(ours):
    from fairseq.data import Dictionary, data_utils

    dictionary = Dictionary.load("data/dict.en.txt")
    rows = data_utils.load_indexed_dataset("data/train.de-en.en", dictionary)
    assert [dictionary.string(rows[row]).split() for row in range(len(rows))] == stored(side="target")


def test_we_read_fairseqs_folder_as_one_document(stock, caplog):
    assert (stored(), starts()) == ([["a", "b"], ["b@@", "c"], ["c"]], [0])
    assert "ctx-fairseq index" in caplog.text


@pytest.mark.parametrize(
    "name, labels",
    [
        ("films.txt", b"p\np\nq\n"),
        ("films.txt", "p\r\np \r\nq\r\n\r\n".encode("utf-16")),
        ("films.IDS", b"de/1\ten/1\t1\t1\nde/1\ten/1\t2\t2\nde/1\ten/2\t1\t1"),
    ],
)
def test_index_adds_documents_and_touches_nothing_else(stock, command, name, labels):
    before = contents()
    Path(name).write_bytes(labels)
    assert command(f"index data --docids {name}") == "Documents in train: 2\n"
    assert starts() == [0, 2]
    assert before.items() < contents().items()


@pytest.mark.parametrize(
    "labels, flags, message",
    [
        ("p\nq\n", "", "has 2 labels, but the split has 3 units"),
        ("p\n\nq\n", "", "films:2: blank"),
        ("p\np\nq\n", "--split valid", "no split 'valid'; it has train"),
        ("p\np\nq\n", "-s fr", "holds de-en"),
    ],
)
def test_index_refuses(stock, command, labels, flags, message):
    before = contents()
    Path("films").write_text(labels)
    assert message in command(f"index data --docids films {flags}", fails=True)
    assert contents() == before


def test_other_boundaries_replace_an_index_only_on_request(stock, command):
    Path("old").write_text("p\np\nq\n")
    Path("new").write_text("p\nq\nq\n")
    assert command("index data --docids old") == command("index data --docids old")
    assert "--replace" in command("index data --docids new", fails=True)
    assert starts() == [0, 2]
    command("index data --docids new --replace")
    assert starts() == [0, 1]


def test_like_a_fairseq_folder_takes_segmented_text(stock, command, caplog):
    write_corpus("new", "b@@ c <pad> A.\n", "x\n")
    command("prepare --like data --test new --out more")
    assert "already segmented" in caplog.text
    assert stored("test", folder="more") == [["b@@", "c", "<pad>", "A."]]
    assert DataFolder("more").split("test").source.spellings(0) == ["<pad>", "A."]


def test_a_folder_serves_the_opposite_direction(ours):
    split = DataFolder("data", "en", "de").split("train")
    assert split.source.sizes.tolist() == [len(row) + 1 for row in stored(side="target")]
    assert split.doc_starts.tolist() == [0, 3]


def test_units_reach_a_worker_process_as_their_path(ours):
    units = DataFolder("data").split("train").source
    assert pickle.loads(pickle.dumps(units)).spellings(1) == ["über", "dem", "Hafen"]


def test_any_truncated_file_is_named(ours):
    for name, whole in contents().items():
        Path("data", name).write_bytes(whole[: len(whole) // 2])
        with pytest.raises(InputError, match=name):
            DataFolder("data").split("train")
        Path("data", name).write_bytes(whole)


@pytest.mark.parametrize(
    "name, old, new, message",
    [
        ("prepared.json", b'"format_version": 2', b'"format_version": 9', "format version 9.*upgrade"),
        ("train.de-en.documents.json", b'"format_version": 1', b'"format_version": 2', "format version 2.*upgrade"),
        ("train.de-en.documents.json", b"[0, 3]", b"[3, 0]", "must rise from 0"),
        ("train.de-en.documents.json", b'"units": 6', b'"units": 7', "made for 7 units"),
        ("train.de-en.de.bin", b"\x02", b"\xff", "ids beyond"),
    ],
)
def test_a_changed_file_is_named(ours, name, old, new, message):
    Path("data", name).write_bytes(contents()[name].replace(old, new))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        DataFolder("data").split("train")
