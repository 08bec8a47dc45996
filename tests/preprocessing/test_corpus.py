import gzip
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_preprocessing.corpus import open_corpus
from ctx_preprocessing.errors import InputError
from support.text import ENGLISH, GERMAN, seeded, write_corpus

ABC, XYZ = "a\nb\nc\n", "x\ny\nz\n"
TWO_DOCUMENTS = [[("a", "x"), ("b", "y")], [("c", "z")]]
IDS = "".join(f"de/1/7/1.xml.gz\ten/1/7/{file}.xml.gz\t{line}\t{line} 9\n" for line, file in enumerate((2, 2, 3)))
XML = """<?xml version="1.0" encoding="utf-8"?>
<dataset><collection>
<doc id="one">
  <src lang="de"><p><seg id="1">Salz &amp; Brot</seg></p><p><seg id="2">Tür
    zu</seg></p></src>
  <ref lang="fr"><p><seg id="1">Sel</seg></p></ref>
  <ref lang="en" translator="A"><p><seg id="2">Door shut</seg><seg id="1">Salt &amp; bread</seg></p></ref>
  <ref lang="en" translator="B"><p><seg id="1">Other</seg><seg id="2">Other</seg></p></ref>
  <hyp lang="en" system="S"><p><seg id="1">Wrong</seg></p></hyp>
</doc>
<doc id="suite"><src lang="de"><p><seg id="1">Allein</seg></p></src></doc>
<doc id="two"><src lang="de"><p><seg id="1">Ja</seg></p></src><ref lang="en"><p><seg id="1">Yes</seg></p></ref></doc>
</collection></dataset>
"""


def read(path="train", langs=("de", "en"), encoding="utf-8"):
    documents = []
    for pair in open_corpus(path, *langs, encoding):
        if pair.starts_document:
            documents.append([])
        documents[-1].append(pair[:2])
    return documents


@pytest.mark.parametrize(
    "german, english, others, documents",
    [
        ("a\nb\n\nc\n", "x\ny\n\nz\n", {}, TWO_DOCUMENTS),
        ("\na\nb\n \n\t\nc\n\n\n", "\nx\ny\n\u200b\n\xa0\nz", {}, TWO_DOCUMENTS),
        (ABC, XYZ, {"docids": "film 1\nfilm 1 \nfilm 2\n"}, TWO_DOCUMENTS),
        (ABC, XYZ, {"ids": IDS}, TWO_DOCUMENTS),
        (ABC, XYZ, {"docids": "p\nq\np\n"}, [[("a", "x")], [("b", "y")], [("c", "z")]]),
        (ABC, XYZ, {}, [[("a", "x"), ("b", "y"), ("c", "z")]]),
        ("a\n\nc\n", XYZ, {}, [[("a", "x"), ("", "y"), ("c", "z")]]),
        ("eins\rzwei\n", "one two\n", {}, [[("eins\rzwei", "one two")]]),
        ("a\u2028b\x85c\x0cd\n", "x\n", {}, [[("a\u2028b\x85c\x0cd", "x")]]),
    ],
)
def test_boundaries(german, english, others, documents):
    write_corpus("train", german, english, **others)
    assert read() == documents


@pytest.mark.parametrize(
    "save, encoding",
    [
        (lambda text: text.encode("utf-8-sig"), "utf-8"),
        (lambda text: text.encode("utf-16"), "utf-8"),
        (lambda text: ("\ufeff" + text).replace("\n", "\r\n").encode("utf-16-be"), "utf-8"),
        (lambda text: text.encode("utf-16-le"), "utf-16"),
        (lambda text: text.replace("\n", "\r\n").encode("cp1252"), "windows-1252"),
        (lambda text: text.rstrip().encode(), "utf-8"),
        (lambda text: text.encode("cp1252"), "latin-1"),
        (lambda text: text.encode("cp1252"), "iso-8859-1"),
        (lambda text: text.encode("utf-8-sig"), "utf-8-sig"),
        (lambda text: text.encode("utf-8-sig"), "latin_1"),
        (lambda text: text.encode("utf-32"), "utf-32"),
        (lambda text: text.encode("utf-32-be"), "UTF-32-BE"),
        (lambda text: text.encode("mac_roman"), "mac_roman"),
    ],
)
def test_a_corpus_as_people_save_it(save, encoding):
    write_corpus("clean")
    write_corpus("saved", save(GERMAN), save(ENGLISH))
    assert read("saved", encoding=encoding) == read("clean")


def test_gzip_and_upper_case_extensions():
    for name, text in (("train.de.gz", ABC), ("train.EN.GZ", XYZ), ("train.ids.gz", IDS)):
        Path(name).write_bytes(gzip.compress(text.encode()))
    assert read() == TWO_DOCUMENTS


def test_the_opus_zip_in_either_direction():
    with zipfile.ZipFile("de-en.txt.ZIP", "w") as archive:
        for name, text in (("de", ABC), ("en", XYZ), ("ids", IDS)):
            archive.writestr(f"OpenSubtitles.de-en.{name}", text)
        archive.writestr("__MACOSX/._OpenSubtitles.de-en.de", "\0")
    assert read("de-en.txt.ZIP") == TWO_DOCUMENTS
    assert read("de-en.txt.ZIP", ("en", "de")) == [[("x", "a"), ("y", "b")], [("z", "c")]]
    with pytest.raises(InputError, match="no file that ends in .fr"):
        read("de-en.txt.ZIP", ("de", "fr"))
    Path("cut.zip").write_bytes(Path("de-en.txt.ZIP").read_bytes()[:200])
    with pytest.raises(InputError, match="cut short"):
        read("cut.zip")


def test_wmt_xml_pairs_segments_by_id_with_the_first_reference(caplog):
    Path("test.xml").write_text(XML, encoding="utf-8")
    Path("test.XML.gz").write_bytes(gzip.compress(XML.replace("utf-8", "utf-16").encode("utf-16")))
    expected = [[("Salz & Brot", "Salt & bread"), ("Tür zu", "Door shut")], [("Ja", "Yes")]]
    assert read("test.xml") == read("test.XML.gz") == expected
    assert "left out 1 documents" in caplog.text
    assert read("test.xml", ("en", "de"))[1] == [("Yes", "Ja")]


@pytest.mark.parametrize(
    "text, message",
    [
        (XML.replace("&amp; Brot", "& Brot"), r"test.xml:4: malformed XML"),
        (XML.replace('lang="de"', 'lang="cs"'), r"languages found: cs, en, fr"),
        (XML.replace('<seg id="2">Tür', '<seg id="1">Tür'), r"document one: two segments have the id 1"),
        (XML.replace("Ja", "a" * 10_001), r"document two: segment 1 is longer than the limit"),
    ],
    ids=range(4),
)
def test_bad_xml(text, message):
    Path("test.xml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read("test.xml")


@pytest.mark.parametrize(
    "german, english, others, message",
    [
        ("a\n" * 100, "x\n" * 99, {}, "train.de has 100, train.en has 99"),
        ("a\n\nb\n\n", "x\ny\n\n", {}, "train.de has 4, train.en has 3"),
        (ABC, XYZ, {"docids": "p\np\n"}, "train.en has 3, train.docids has 2"),
        (ABC, XYZ, {"docids": "p\n\nq\n"}, "train.docids:2: no label"),
        (ABC, XYZ, {"ids": "p\np\nq\n"}, "train.ids:1: .* name the file .docids"),
        ("a\nTür\nc\n".encode("cp1252"), XYZ, {}, "train.de:2: not utf-8 text.*--encoding windows-1252"),
        (ABC.encode("utf-16-le"), XYZ, {}, "train.de:1: .*--encoding utf-16"),
        (ABC, f"x\n{'y' * 10_001}\nz\n", {}, "train.en:2: line longer than the limit of 10,000"),
        ("a\rb\rc\r", XYZ, {}, "train.de:1: its lines end in CR alone"),
        ("a\r" * 6000, XYZ, {}, "train.de:1: its lines end in CR alone"),
    ],
    ids=range(10),
)
def test_bad_text_names_the_file_and_the_cause(german, english, others, message):
    write_corpus("train", german, english, **others)
    with pytest.raises(InputError, match=message):
        read()


def test_a_truncated_gzip_file():
    Path("train.de.gz").write_bytes(gzip.compress(GERMAN.encode())[:-20])
    Path("train.en").write_text(ENGLISH)
    with pytest.raises(InputError, match="train.de.gz:1: truncated"):
        read()


def test_a_file_given_for_a_prefix():
    write_corpus()
    with pytest.raises(InputError, match="give the prefix, train$"):
        read("train.de")


_LINE = st.text(st.characters(codec="utf-8", exclude_characters="\0\n")).map(lambda text: f"a{text}z")


@seeded
@given(
    st.lists(st.lists(st.tuples(_LINE, _LINE), min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_only_a_line_feed_ends_a_line_whatever_the_characters(documents, encoding, end):
    texts = ((2 * end).join(end.join(pair[side] for pair in pairs) for pairs in documents) + end for side in (0, 1))
    write_corpus("train", *(text.encode(encoding) for text in texts))
    assert read() == documents
