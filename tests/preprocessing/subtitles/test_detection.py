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
    ],
)
def test_subtitles_are_refused_as_plain_text(text, message):
    with pytest.raises(InputError, match=message):
        refuse_subtitles(text.split("\n"), "in.txt")


def test_text_about_times_is_accepted():
    lines = ["00:00:01,000", "10:30 --> 11:45", "Bei 00:00:01,000 --> 00:00:02,000 fehlt es.", "Dialogue: a, b, c, d"]
    assert refuse_subtitles([*lines, "WEBVTT is a format."], "in.txt") is None
