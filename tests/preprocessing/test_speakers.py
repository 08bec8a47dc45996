from pathlib import Path

import pytest

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.speakers import read_speakers, speakers_beside

TEXT = ["a", "b", "", "c", ""]


@pytest.mark.parametrize("labels", ["Jo\n\n\nÄl\n\n", "\ufeff Jo \r\n\r\n\r\nA\u0308l", "Jo\n \n\nÄl\n\n\n\n"])
def test_one_label_for_each_line(labels):
    Path("labels").write_bytes(labels.encode())
    assert read_speakers("labels", TEXT) == ["Jo", "", "", "Äl", ""]


@pytest.mark.parametrize(
    "labels, message",
    [
        ("x\ny\n\n", "has 3 lines, but the text has 5"),
        ("x\ny\n\nx\n\ny\n", "has 6 lines, but the text has 5"),
        ("x\ny\nx\n", "labels:3: a speaker for a blank line"),
    ],
)
def test_labels_out_of_step(labels, message):
    Path("labels").write_text(labels)
    with pytest.raises(InputError, match=message):
        read_speakers("labels", TEXT)


def test_the_file_beside_a_text():
    Path("a.b.speakers").touch()
    assert speakers_beside("a.b.de") == speakers_beside("a.b.de.gz") == Path("a.b.speakers")
    assert speakers_beside("a.de") is None
