"""The language pair, what it chooses, and inputs that are not what they should be."""

import json

import pytest
from pytest import approx
from sacrebleu.metrics import BLEU

from ctx_fairseq.analysis.inputs.corpus import find_languages
from ctx_fairseq.analysis.quality import metrics
from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from support.dumps import SOURCES, record, system_dump, write, write_dump


@pytest.mark.parametrize(
    "pair, source, reference, expected",
    [
        (None, "src", "ref.txt", "de-en"),
        (None, None, "test.en", "de-en"),
        (None, "a.de/test.en", "test.de.gz", "en-de"),
        (None, "test.EN.txt", "test.en-fr.fr.ref", "en-fr"),
        (None, "news.en-zh.src", "news.en-zh.ref", "en-zh"),
        (None, "test.eng.bak", "test.deu_Latn.in", "eng-deu_latn"),
        (None, "test.en", "ref", "en-?"),
        ("zh_TW-ja", "test.de", "test.en", "zh_TW-ja"),
    ],
)
def test_the_pair(pair, source, reference, expected):
    assert str(find_languages(pair, (), source, reference)) == expected


def test_a_dump_names_its_languages_and_their_pronouns(command):
    write_dump("d.jsonl", record("a _BREAK_ b", "x", source_lang="en", target_lang="fr"))
    assert "Languages: en-fr, from the dump; --pair" in command(f"evaluate --reference {write('t.de', 'x')} d.jsonl")
    assert "Too rare to rank: il, elle" in command("analyze d.jsonl")
    assert "Too rare to rank: er, sie" in command("analyze d.jsonl --pair en-de")
    assert "expected two language codes" in command("analyze d.jsonl --pair french", fails=True)


def test_chinese_gets_its_own_tokenizer(command):
    reference, output = "我的自行车停在学校门口。", "我的自行车停在学校后面。"
    expected = BLEU(tokenize="zh").corpus_score([output], [[reference]]).score
    (system,) = command(f"evaluate --reference {write('t.zh', reference)} {write('hyp', output)} --json")["systems"]
    assert [system["bleu"], system["window"]["bleu"], system["document_bleu"]] == approx([expected] * 3)
    assert "looks Chinese or Japanese" in command(f"evaluate --reference {write('ref', reference)} hyp", fails=True)
    assert command("evaluate --reference ref hyp --pair en-zh --json")["systems"][0]["bleu"] == approx(expected)


def test_a_missing_tokenizer_is_named(command, caplog, monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    metrics._tokenizer_options.cache_clear()
    result = command(f"evaluate --reference {write('t.ja', '雨が降っています。')} t.ja --json")
    assert "tok:char" in result["signatures"]["bleu"] and "sacrebleu[ja]" in caplog.text


def test_no_rules_fit_german_into_french(command):
    line = f"evaluate --source {write('t.de', 'Kommen Sie!')} --reference {write('t.fr', 'Venez !')} {write('h', 'x')}"
    assert command(f"{line} --json")["pronouns"] is None
    assert "No pronoun rules fit de-fr" in command(line) + command(f"{line} --table 8", fails=True)


@pytest.mark.parametrize(
    "target, source, reference, output, expected",
    [
        ("de", "It drips.", "Er tropft.", "Es tropft.", [("er", False)]),
        ("de", "It drips.", "Sie tropft.", "Jetzt tropft sie.", [("sie", True)]),
        ("de", "Water it.", "Gießen Sie sie.", "Gießen Sie ihn.", [("sie", False)]),
        ("de", "It works.", "So geht's.", "Es geht.", [("es", True)]),
        ("de", "He did it.", "Er tat das.", "Er tat es.", [(None, None)]),
        ("de", "They say so.", "Das sagt man.", "Das sagen sie.", [("man", False)]),
        ("de", "I hear you.", "Ich höre Sie.", "Ich höre sie.", [("Sie", False)]),
        ("de", "I hear you.", "Ich höre euch.", "Ich höre dich.", [("ihr", False)]),
        ("de", "You hear them.", "Du hörst sie.", "Du hörst Sie.", [("sie", False), ("du", True)]),
        ("fr", "It drips.", "Elle goutte.", "Il goutte.", [("elle", False)]),
        ("fr", "It is late.", "C’est tard.", "C'est tard.", [("ce, ça", True)]),
        ("fr", "They hear you.", "Elles t'entendent.", "Ils te suivent.", [("elles", False), ("tu", True)]),
        ("fr", "You have a date.", "Vous avez rendez-vous.", "Tu as rendez-vous.", [("vous", False)]),
    ],
)
def test_rules_from_english(target, source, reference, output, expected):
    found = []
    for rules in rules_for("en", target):
        occurrences = rules.classify(source, reference)
        found += zip([o.label for o in occurrences], rules.judge(occurrences, source, reference, output), strict=True)
    assert found == expected


def test_several_sets_of_rules_share_a_table(command):
    write("t.en", "It hears you."), write("t.de", "Er hört dich."), write("h", "Es hört dich.")
    line = "evaluate --source t.en --reference t.de h"
    assert {"it,er,1,0.0", "you,du,1,100.0"} <= set(command(f"{line} --table 8 --format csv").splitlines())
    for name, more in {"loose": {}, "strict": {"case_sensitive": True}}.items():
        rules = {"name": name, "pronoun": "you", "translations": {"t": {"target": "Dich", **more}}}
        write(name, json.dumps({**rules, "classes": {"c": {"translations": ["t"]}}, "readings": [{"classes": ["c"]}]}))
    sets = command(f"{line} --pronoun-rules loose --pronoun-rules strict --json")["pronoun_sets"]
    assert [(found["pronoun"], found["unclassified"]) for found in sets] == [("loose", 0), ("strict", 1)]


@pytest.mark.parametrize("name", ["evaluate", "report"])
def test_a_dump_of_another_source_is_refused(command, corpus_flags, name):
    write("test.de", *SOURCES[:3], "Wo ist die Maus?", *SOURCES[4:])
    error = command(f"{name} {corpus_flags} {system_dump('d.jsonl', '2+1')}", fails=True)
    assert "d.jsonl:3: translates 'Wo ist die Frau?', but test.de:4 is 'Wo ist die Maus?'" in error


def test_a_rebuilt_source_is_the_source(command):
    write("src", "„Zoë’s“ Café … [1/2]"), write("ref", "x")
    write_dump("d.jsonl", record("a", "x", source_text='"zo<unk> &apos;s" café... [1 / 2]'))
    assert command("evaluate --source src --reference ref d.jsonl --json")["units"] == 1
    write_dump("e.jsonl", record("a", "x", source_text="Tee"))
    assert "made from another text" in command("evaluate --reference ref e.jsonl d.jsonl", fails=True)


@pytest.mark.parametrize("flags", ["--reference a.srt t", "--reference t a.srt", "--reference t --source a.txt t"])
def test_subtitles_are_not_scored_as_text(command, flags):
    cue = ["1", "00:00:01,000 --> 00:00:02,000", "Hello."]
    write("a.srt", "a", "b", "c"), write("a.txt", *cue), write("t", "a", "b", "c")
    assert "subtitle file" in command(f"evaluate {flags}", fails=True)
