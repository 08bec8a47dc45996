"""The script behind docs/results.md, on a tiny corpus and with tiny models."""

import json
import shlex
import subprocess
from pathlib import Path

from support.pretrained import ENGLISH, GERMAN, build_model
from support.processes import ROOT
from support.programs import lines_of, run_script, write_lines

SCRIPT = ROOT / "recipes/study.sh"
SEARCH = "--beam 1 --max-len-b 3"
LSTM = "--embed-dim 4 --encoder-hidden-size 4 --decoder-hidden-size 4 --disable-validation"
RULES = {  # the tiny model's vocabulary splits "it", which the built-in rules therefore miss
    "name": "is",
    "pronoun": r"\bis\b",
    "translations": {"ist": {"target": "ist", "cue": "Lampe"}},
    "classes": {"verb": {"translations": ["ist"]}},
    "readings": [{"classes": ["verb"]}],
}


def write_data(data):
    for folder in ("subtitles", "talks", "chat", "tv", "ctxpro", "contrastive"):
        (data / folder).mkdir(parents=True)
        for split in ("train", "valid", "test"):
            for lang, lines in (("en", ENGLISH), ("de", GERMAN)):
                write_lines(data / folder / f"{split}.{lang}", [*lines[:2], "", *lines[2:], *lines[:2]])
    for lang, lines, plural in (("en", ENGLISH, "I see them."), ("de", GERMAN, "Ich sehe sie.")):
        held_out = [lines[0], plural, ""]  # every third excerpt; the last one has no plural
        write_lines(data / f"ctxpro/train.{lang}", [*[*lines, "", *lines, "", *held_out] * 2, *[*lines[:2], ""] * 3])
    sources = [["The lamp is new.", "It is."], ["Where are they?", "I like it."]]
    for name, words in (("gender", ["sie", "es"]), ("formality", ["du", "euch"])):
        items = [{"source": source, "expected": word} for source, word in zip(sources, words, strict=True)]
        write_lines(data / f"ctxpro/{name}-test.jsonl", map(json.dumps, items))
        write_lines(data / f"ctxpro/{name}-test.deepl-sentence.de", ["Nein.", "Nein."])
        write_lines(data / f"ctxpro/{name}-test.deepl-context.de", [f"Ja, {word}." for word in words])
    items = [{"source": source, "target_context": ["Ja."], "candidates": ["Sie ist.", "Es ist."]} for source in sources]
    write_lines(data / "contrastive/contrapro-test.jsonl", map(json.dumps, items))


def test_every_part_writes_its_tables(programs):
    write_data(Path("my data"))
    model = str(build_model("t5", Path("tiny-t5")))
    settings = {"T5": model, "LLM": model, "SEEDS": "1", "SEARCH": SEARCH}
    write_lines("rules.json", [json.dumps({"format_version": 2, **RULES})])
    settings["T5_FLAGS"] = "--updates 1 --units 2 --pronoun-rules rules.json"
    settings["PAPER_FLAGS"] = f"--profile demo --updates 1 --search=--max-len-b=2 -- {LSTM}"
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())
    run_script(f"{variables}; source {shlex.quote(str(SCRIPT))} 'my data' 'my work'")

    t5, paper, outside = (Path("my work", part, "tables.txt").read_text("utf-8") for part in ("t5", "paper", "outside"))
    assert all(word in t5 for word in ("baseline", "3+3", "gender-test", "contrapro-test", "== talks/test"))
    assert all(word in paper for word in ("baseline", "== 2+1-prefix", "== 2+1-break", "== 2+2", "chrF3"))
    assert all(word in paper for word in ("sie/Sie, against true", "could find", "== English to German", "gender-test"))
    assert lines_of("my work/paper/sie.de") == [GERMAN[0], "Ich sehe sie.", ""] * 2
    assert "Ich sehe sie." not in lines_of("my work/paper/corpus/train.de")
    assert "100.0" in outside and outside.count(f"== {model}") == 2


def test_a_wrong_part_stops_before_any_work():
    result = subprocess.run([SCRIPT, ".", "work", "t5", "papr"], capture_output=True, text=True)
    assert result.returncode == 2 and result.stderr.startswith("usage:") and not Path("work").exists()
