import pytest

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.subtitles import refuse_subtitles


@pytest.mark.parametrize(
    "text, message",
    [
        ("1\n00:00:01,000 --> 00:00:02,000\nJa.", "in.txt:2: this is a SubRip"),
        ("\ufeffWEBVTT - Hafen\n\n00:01.000 --> 00:02.000 line:0\nJa.", "in.txt:1: this is a WebVTT"),
        ("\n[Script Info]\nTitle: Hafen", "in.txt:2: this is a SubStation"),
        ("[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Default,Ja.", "in.txt:2: this is a SubStation"),
        ("0:00:01.000,0:00:02.000\nJa.", "in.txt:1: this is a SubViewer.*convert it"),
        ("{10}{50}Ja.|Nein.", "in.txt:1: this is a MicroDVD"),
        ('<?xml version="1.0"?>\n<tt xml:lang="de">', "in.txt:2: this is a TTML"),
        ("<SAMI>\n<BODY>", "in.txt:1: this is a SAMI"),
        ("[ti:Hafen]\n[00:12.30]Wind im Haar", "in.txt:2: this is a lyrics"),
        ("[00:00.000 --> 00:02.000]  Ja.", "in.txt:1: this is a Whisper"),
    ],
)
def test_subtitles_are_refused_as_plain_text(text, message):
    with pytest.raises(InputError, match=message):
        refuse_subtitles(text.split("\n"), "in.txt")


def test_text_about_times_is_accepted():
    lines = ["00:00:01,000", "10:30 --> 11:45", "Bei 00:00:01,000 --> 00:00:02,000 fehlt es.", "Dialogue: a, b, c, d"]
    assert (
        refuse_subtitles([*lines, "WEBVTT is a format.", "{0}{1} Dateien", "[10:30] Hallo", "<tt>ls</tt>"], "in.txt")
        is None
    )
