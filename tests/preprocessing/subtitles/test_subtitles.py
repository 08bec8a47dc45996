import re

import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.subtitles import Subtitles, is_subtitle_path
from ctx_preprocessing.subtitles.layout import spread, wrap

FILM = """\
1
00:00:01,000 --> 00:00:03,000
<i>Die Fähre ist schon</i>
<i>vor Stunden abgefahren.</i>

2
00:00:03,500 --> 00:00:05,000
- Wo sind die Möwen?
- Draußen.

3
00:00:05,200 --> 00:00:07,000 X1:40 X2:600 Y1:20 Y2:50
{\\an8}Wenn der Nebel sich hebt,

4
00:00:07,100 --> 00:00:09,000
sehen wir die Insel.
"""
UNITS = [
    "Die Fähre ist schon vor Stunden abgefahren.",
    "Wo sind die Möwen?",
    "Draußen.",
    "Wenn der Nebel sich hebt, sehen wir die Insel.",
]
ENGLISH = [
    "The ferry left hours ago.",
    "Where are the gulls?",
    "Outside.",
    "When the fog lifts, we will see the island.",
]
TRANSLATED = """\
1
00:00:01,000 --> 00:00:03,000
<i>The ferry left hours ago.</i>

2
00:00:03,500 --> 00:00:05,000
- Where are the gulls?
- Outside.

3
00:00:05,200 --> 00:00:07,000 X1:40 X2:600 Y1:20 Y2:50
{\\an8}When the fog lifts,

4
00:00:07,100 --> 00:00:09,000
we will see the island.
"""
ASS = r"""[Script Info]
ScriptType: v4.00+
PlayResX: 640

[V4+ Styles]
Style: Default,Arial,20,&H00FFFFFF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,2,2,10,10,10,1
Style: Sign,Georgia,31,&H0000FFFF,&H000000FF,&H00000000,&H00000000,0,-1,0,0,100,100,0,0,1,2,2,8,10,10,10,1

[Events]
Dialogue: 0,0:00:03.00,0:00:05.00,Default,Ida,0,0,0,,sehen wir\Ndie {\i1}Insel{\i0}.
Dialogue: 0,0:00:01.00,0:00:03.00,Default,Ida,0,0,0,,Wenn der Nebel sich hebt,
Dialogue: 1,0:00:02.00,0:00:04.00,Sign,,0,0,0,,{\pos(320,40)}Hafen
Comment: 0,0:00:02.00,0:00:04.00,Default,,0,0,0,,noch prüfen
Dialogue: 0,0:00:02.00,0:00:04.00,Sign,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
"""


def timed(*texts, pause=0, header=""):
    """Cues of two seconds each, as SubRip or, with its header, as WebVTT."""
    stamp = pysubs2.formats.get_format_class("vtt" if header else "srt").ms_to_timestamp
    starts = [number * (2000 + pause) for number in range(len(texts))]
    blocks = [f"{n + 1}\n{stamp(starts[n])} --> {stamp(starts[n] + 2000)}\n{text}\n" for n, text in enumerate(texts)]
    return header + "\n".join(blocks)


def vtt(*texts):
    return timed(*texts, header="WEBVTT\n\n")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subtitles")

    def load(content, name="film.srt", encoding="utf-8"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Subtitles.load(folder / name, encoding)

    return load


def test_italics_speakers_and_a_sentence_over_two_cues(load):
    film = load(FILM)
    assert film.units == UNITS
    assert film.render(ENGLISH) == TRANSLATED


@pytest.mark.parametrize(
    "content, encoding",
    [
        (FILM.encode("utf-8-sig"), "utf-8"),
        (FILM.encode("utf-16"), "utf-8"),
        (FILM.replace("\n", "\r\n").encode("cp1252"), "windows-1252"),
        (FILM.replace("\n", "\r").encode(), "utf-8"),
        (FILM.replace("\n", " \n").encode(), "utf-8"),
        (f"\n\n{FILM}\n\n".encode(), "utf-8"),
        (FILM.rstrip().encode(), "utf-8"),
    ],
)
def test_a_file_as_people_save_it(load, content, encoding):
    film = load(content, "FILM.SRT", encoding)
    assert (film.units, film.render(ENGLISH)) == (UNITS, TRANSLATED)


@pytest.mark.parametrize("content", [FILM.replace("\n\n", "\n"), FILM.replace("\n", "\n\n"), FILM.replace(",0", ".0")])
def test_loose_subrip_has_the_same_units(load, content):
    assert load(content).units == UNITS


@pytest.mark.parametrize(
    "cues, units",
    [
        (["Er sucht den alten", "Leuchtturm."], ["Er sucht den alten Leuchtturm."]),
        (["Ich dachte...", "...du schläfst."], ["Ich dachte du schläfst."]),
        (["Ich dachte...", "Egal."], ["Ich dachte...", "Egal."]),
        (["Schon möglich. Aber wenn", "es regnet?"], ["Schon möglich.", "Aber wenn es regnet?"]),
        (["Dr. Roth kommt am 3. Mai, z. B. Montag."], ["Dr. Roth kommt am 3. Mai, z. B. Montag."]),
        (["Prof. Roth, Mrs. Lee bzw. Nr. Sieben."], ["Prof. Roth, Mrs. Lee bzw. Nr. Sieben."]),
        (["Da ist meine Frau. Siehst du sie?"], ["Da ist meine Frau.", "Siehst du sie?"]),
        (["Ach. Nein. Ich. Frag Tom. Ja."], ["Ach.", "Nein.", "Ich.", "Frag Tom.", "Ja."]),
        (["Kommst du?\n-Nein."], ["Kommst du?", "Nein."]),
        (["- Kommst du? - Nein."], ["Kommst du?", "Nein."]),
        (["– Ja.\n– Aber nur,", "wenn es geht."], ["Ja.", "Aber nur, wenn es geht."]),
        (["Ich wollte nur", "- Raus!"], ["Ich wollte nur", "Raus!"]),
        (["Es sind\n-5 Grad."], ["Es sind -5 Grad."]),
        (["[Donner]\nWas war das?"], ["[Donner]", "Was war das?"]),
        (["IDA: Warte\nOLE: Nein."], ["Warte", "Nein."]),
        (["DREI JAHRE SPÄTER", "Guten Morgen."], ["Drei jahre später", "Guten Morgen."]),
        (["♪ Wind im Haar ♪", "♪ Salz auf der Haut ♪"], ["Wind im Haar", "Salz auf der Haut"]),
        (["♪♪", "1984", "", "<i></i>", "Ja."], ["Ja."]),
        (["3 < 4 & <unk> > 2"], ["3 < 4 & <unk> > 2"]),
        (["und so"] * 8, ["und so " * 5 + "und so", "und so und so"]),
    ],
)
def test_units(load, cues, units):
    assert load(timed(*cues)).units == units


def test_a_long_pause_ends_a_sentence(load):
    assert load(timed("Warte,", "bitte.", pause=9000)).units == ["Warte,", "bitte."]


@pytest.mark.parametrize(
    "cues, translations, expected",
    [
        (["Also...", "...was nun?"], ["So, what now?"], ["So...", "...what now?"]),
        (["- Wer? -Ich."], ["- Who?", "-Me."], ["- Who?\n-Me."]),
        (["<i>- Wer?\n- Ich.</i>"], ["Who?", "Me."], ["<i>- Who?\n- Me.</i>"]),
        (["Das ist <i>nicht</i> gut."], ["That is not good."], ["That is <i>not</i> good."]),
        (["Das ist <b>nicht</b> gut."], ["Bad."], ["<b>Bad.</b>"]),
        (["Wer da? <i>Nur ich.</i>"], ["Who is there?", "Me."], ["Who is there? <i>Me.</i>"]),
        (['<font color="#ff0">♪ Wind ♪</font>'], ["Gale"], ['<font color="#ff0">♪ Gale ♪</font>']),
        (["Ich danke", "dir sehr."], ["Thanks."], ["Thanks.", "Thanks."]),
        (["Bleibt\nso.", "1984"], [" "], ["Bleibt\nso.", "1984"]),
        (["Text."], ["<i> {\\an8}\n\n1:00 --> 2:00"], ["‹i> (\\an8} 1:00 → 2:00"]),
    ],
)
def test_translations_take_the_place_of_their_units(load, cues, translations, expected):
    assert load(timed(*cues)).render(translations) == timed(*expected)


def test_webvtt_keeps_everything_but_the_words(load):
    frame = (
        "WEBVTT - Hafen\n\nSTYLE\n::cue(.loud) {{ color: red }}\n\nNOTE Kein Untertitel.\n\n"
        "first\n00:01.000 --> 00:03.000 line:10% align:start\n<v Ida>{}</v>\n<v Ole><c.loud>{}</c></v>\n\n"
        "NOTE Auch nicht.\n\n00:03.000 --> 00:06.000\n{} <00:00:04.000>{} <00:00:05.000>{}\n"
    )
    film = load(frame.format("Salz &amp; Brot", "Nein", "Eins", "zwei", "drei."), "film.vtt")
    assert film.units == ["Salz & Brot", "Nein", "Eins zwei drei."]
    expected = frame.format("Salt &amp; bread", "&lt;No&gt;", "One", "two", "three.")
    assert film.render(["Salt & bread", "<No>", "One two three."]) == expected


def test_substation_keeps_styles_comments_and_drawings(load):
    film = load(ASS, "film.ass")
    assert film.units == ["Wenn der Nebel sich hebt, sehen wir die Insel.", "Hafen"]
    before, after = pysubs2.SSAFile.from_string(ASS), pysubs2.SSAFile.from_string(film.render([ENGLISH[3], "{Port}"]))
    assert [event.text for event in after] == [
        r"we will see the {\i1}island.{\i0}",
        "When the fog lifts,",
        r"{\pos(320,40)}(Port)",
        "noch prüfen",
        r"{\p1}m 0 0 l 9 9{\p0}",
    ]
    assert (after.styles, after.info["PlayResX"]) == (before.styles, "640")
    assert [{**e.as_dict(), "text": ""} for e in after] == [{**e.as_dict(), "text": ""} for e in before]


@pytest.mark.parametrize("name", ["out.vtt", "out.ASS", "out.ssa"])
def test_the_output_name_chooses_the_format(load, tmp_path, name):
    load(FILM).save(ENGLISH, tmp_path / name)
    written = pysubs2.SSAFile.from_string((tmp_path / name).read_text())
    assert written.format == name[-3:].lower()
    assert [(event.start, event.end) for event in written] == [(1000, 3000), (3500, 5000), (5200, 7000), (7100, 9000)]
    assert written[0].text == r"{\i1}The ferry left hours ago.{\i0}"
    assert Subtitles.load(tmp_path / name).units == ENGLISH


def test_substation_becomes_webvtt(load):
    assert load(ASS, "film.ass").render([ENGLISH[3], "Port & <bay>"], "vtt").split("\n\n")[1:4] == [
        "1\n00:00:01.000 --> 00:00:03.000\nWhen the fog lifts,",
        "2\n00:00:02.000 --> 00:00:04.000\n<i>Port &amp; &lt;bay&gt;</i>",
        "3\n00:00:03.000 --> 00:00:05.000\nwe will see the <i>island.</i>",
    ]


def test_a_failed_save_leaves_the_old_file(load, tmp_path):
    (tmp_path / "out.ass").write_text("old")
    with pytest.raises(InputError, match="ten hours"):
        load("1\n10:00:01,000 --> 10:00:02,000\nJa.\n").save(["Yes."], tmp_path / "out.ass")
    with pytest.raises(InputError, match="3 translations for 4"):
        load(FILM).save(ENGLISH[:3], tmp_path / "out.ass")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "content, name, message",
    [
        (FILM.replace("00:00:05,000", "bald"), "a.srt", "a.srt:7: expected two times"),
        (FILM.replace("03,500 -->", "03,500 ->"), "a.srt", "a.srt:7: expected two times"),
        (FILM.encode("cp1252"), "a.srt", "a.srt:3: not utf-8 text.*--encoding"),
        ("Nur Text.\n", "a.srt", "holds no subtitle cues"),
        (FILM, "a.ass", "holds no subtitle cues in the .ass format"),
        (ASS.replace("0:00:01.00", "bald"), "a.ass", "a.ass:11: malformed"),
        (ASS[: ASS.index(",Sign,,")], "a.ass", "a.ass:12: malformed"),
        (timed("Ja.", "la\n" * 4000), "a.srt", "a.srt:6: cue longer than the limit of 10,000"),
        (("x" * 999 + "\n") * 10_001, "a.vtt", "a.vtt:10001: larger than the limit"),
    ],
    ids=range(9),
)
def test_bad_files_name_the_cause(load, content, name, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


def test_names():
    assert all(map(is_subtitle_path, ["a.de.srt", "A.VTT", "a.ass", "a.ssa", "a.srt.gz"]))
    assert not any(map(is_subtitle_path, ["a.txt", "srt", "a.srt.txt", "-"]))


def test_spreading_prefers_a_pause():
    assert spread("aa bb cc dd ee ff", [10, 10]) == ["aa bb cc", "dd ee ff"]
    assert spread("aa bb, cc dd ee ff", [10, 10]) == ["aa bb,", "cc dd ee ff"]
    assert spread("a b c", [100, 1, 1]) == ["a", "b", "c"]


def test_lines_are_few_and_even():
    assert wrap("x" * 20 + " " + "y" * 21) == "x" * 20 + " " + "y" * 21
    assert (
        wrap("one two three four five six seven eight nine ten") == "one two three four five\nsix seven eight nine ten"
    )
    assert wrap("x" * 50 + " y") == "x" * 50 + "\ny"


_PARTS = ["<i>", "</i>", "{\\an8}", "<v A>", "- ", "-", "\n", " ", "...", ".", "?", ",", "♪", "Haus", "und", "7", "&"]
_CUE = (
    st.lists(st.sampled_from(_PARTS), max_size=12).map("".join).map(lambda text: re.sub(r"\n\s*", "\n", text).strip())
)
_TRANSLATION = st.lists(st.text() | st.sampled_from([*_PARTS, "00:00:01,000 --> 00:00:02,000", "\\N"]), max_size=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(_CUE, min_size=1, max_size=6), st.sampled_from(["srt", "vtt", "ass"]), st.data())
def test_a_file_keeps_its_times_and_tags_whatever_the_translations(load, texts, format, data):
    content = (vtt if format == "vtt" else timed)(*texts)
    if format == "ass":
        content = pysubs2.SSAFile.from_string(content).to_string("ass")
    film = load(content, f"film.{format}")
    assert not any(is_blank(unit) or "\n" in unit for unit in film.units)
    output = film.render(["".join(data.draw(_TRANSLATION)) for _ in film.units])
    before, after = (load(text, f"film.{format}")._file.cues for text in (content, output))
    assert [(cue.start, cue.end) for cue in after] == [(cue.start, cue.end) for cue in before]
    opens, closes = (r"{\i1}", r"{\i0}") if format == "ass" else ("<i>", "</i>")
    for old, new in zip(before, after, strict=True):
        assert bool(old.text) == bool(new.text)
        assert old.text.count(opens) - old.text.count(closes) == new.text.count(opens) - new.text.count(closes)
