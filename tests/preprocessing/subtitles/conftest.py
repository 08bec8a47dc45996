import pytest

from ctx_preprocessing.subtitles import Subtitles


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subtitles")

    def load(content, name="film.srt", encoding="utf-8"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Subtitles.load(folder / name, encoding)

    return load
