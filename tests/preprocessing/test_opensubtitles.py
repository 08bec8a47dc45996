import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.opensubtitles import hold_out
from support.text import contents, names, starts

SCRIPT = Path(__file__).parents[2] / "recipes/opensubtitles.sh"


def write_zip(films, lines, versions=1, extensions=("de", "en", "ids")):
    """In OPUS's layout. Each line names its film, its subtitle file and its place."""
    rows = [(film, version, line) for film in range(films) for version in range(versions) for line in range(lines)]
    patterns = {"de": "Film {0} Datei {1} Zeile {2}", "en": "film {0} file {1} line {2}"}
    patterns["ids"] = "de/1999/{0}/{0}{1}.xml.gz\ten/1999/{0}/7{0}.xml.gz\t{2}\t{2} 9"
    with zipfile.ZipFile("de-en.txt.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "Corpus")
        for extension in extensions:
            text = "".join(patterns[extension].format(*row) + "\n" for row in rows)
            archive.writestr(f"OpenSubtitles.de-en.{extension}", text)
    return Path("de-en.txt.zip").absolute()


def documents(path):
    """Each document as its (film, file, line) triples."""
    blocks = Path(path).read_text().split("\n\n")
    return [[tuple(map(int, line.split()[1::2])) for line in block.splitlines()] for block in blocks]


def recipe(url, *flags):
    """Always with a local address, so that no test can reach the network."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    line = [SCRIPT, "--url", url.as_uri(), *flags]
    return subprocess.run(line, env={**os.environ, "PATH": path}, capture_output=True, text=True)


def test_the_recipe_holds_out_400_films_and_keeps_5000_units(command):
    archive = write_zip(films=410, lines=30)
    Path("my corpus.de-en.zip.partial").write_bytes(archive.read_bytes()[:1000])  # a download that was cut short
    first = recipe(archive, "my corpus/")
    assert first.stdout == "Pairs in my corpus: 300 train, 5,000 valid, 5,000 test\n", first.stderr
    assert names() == ["de-en.txt.zip", "my corpus", "my corpus.de-en.zip"]
    assert [len(document) for document in documents("my corpus/test.de")] == [30] * 166 + [20]

    archive.unlink()
    assert recipe(archive, "my corpus").stdout == first.stdout
    assert "other flags" in recipe(archive, "--seed", "2", "my corpus").stderr

    Path("my corpus").rename("raw")
    command("prepare -s de -t en --train raw/train --test raw/test --out data --bpe-merges 20")
    assert starts("test") == list(range(0, 5000, 30))


def test_no_subtitle_file_of_a_held_out_film_is_trained_on():
    record = hold_out(write_zip(films=10, lines=3, versions=2), "raw", ("de", "en"), films=4, units=5)
    valid, test = ([int(film) for film in record["films"][split]] for split in ("valid", "test"))
    rest = sorted({*range(10)} - {*valid, *test})
    assert len(rest) == 6
    for lang in ("de", "en"):
        assert documents(f"raw/train.{lang}") == [[(f, v, n) for n in range(3)] for f in rest for v in range(2)]
        for split, (first, second) in (("valid", valid), ("test", test)):
            assert documents(f"raw/{split}.{lang}") == [
                [(first, 0, n) for n in range(3)],
                [(second, 0, 0), (second, 0, 1)],
            ]
    assert json.loads(Path("raw/held-out.json").read_text()) == record


def test_the_seed_decides_the_draw():
    archive = write_zip(films=30, lines=2)
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        hold_out(archive, name, ("de", "en"), films=6, seed=seed)
    assert contents("a") == contents("b")
    assert contents("a")["test.de"] != contents("c")["test.de"]


@pytest.mark.parametrize(
    "extensions, message", [(("de", "en"), "no .ids file"), (("de", "en", "ids"), "holds 3 films, so --films 400")]
)
def test_an_archive_that_cannot_be_split(extensions, message):
    with pytest.raises(InputError, match=message):
        hold_out(write_zip(films=3, lines=2, extensions=extensions), "raw", ("de", "en"))
    assert names() == ["de-en.txt.zip"]


@pytest.mark.parametrize(
    "flags, message", [([], "cannot download"), (["--seed", "x"], "whole numbers"), (["--flims"], "unknown flag")]
)
def test_the_recipe_names_its_faults(flags, message):
    result = recipe(Path("absent.zip").absolute(), *flags, "raw")
    assert (result.returncode, message in result.stderr, names()) == (1, True, [])
