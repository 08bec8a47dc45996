import json
from pathlib import Path

import pytest

from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from support.dumps import write


def verdicts(target, source, reference, output):
    sets = rules_for("en", target)
    return [v for rules in sets for v in rules.judge(rules.classify(source, reference), source, reference, output)]


@pytest.mark.parametrize("padding", ["", "and so on " * 30])
@pytest.mark.parametrize("words", ["er sie es du ihr Sie", "du/ihr/Sie, es/sie/er"])
def test_listing_every_pronoun_is_wrong(words, padding):
    source, reference = f"They say you broke it {padding}", "Sie sagen, du hast ihn zerbrochen"
    assert verdicts("de", source, reference, reference) == [True] * 3
    assert verdicts("de", source, reference, f"{reference} {words}") == [False] * 3


@pytest.mark.parametrize(
    "target, source, reference, output, expected",
    [
        ("de", "It drips.", "Er tropft.", "Er oder es tropft.", [False]),
        ("de", "Are you in?", "Bist du dabei?", "Bist du dabei? Sind Sie dabei?", [False]),
        ("fr", "They drip.", "Elles gouttent.", "Ils/elles gouttent.", [False]),
        ("de", "He says it drips.", "Es tropft, heißt es.", "Er sagt, dass es tropft.", [True]),
        ("de", "It drips, I know it.", "Er tropft, das weiß ich.", "Er tropft, ich weiß es.", [True, None]),
        ("de", "It drips.", "Es scheint, er tropft.", "Es scheint, dass er tropft.", [True]),
    ],
)
def test_a_rival_is_wrong_unless_something_accounts_for_it(target, source, reference, output, expected):
    assert verdicts(target, source, reference, output) == expected


@pytest.mark.parametrize(
    "pronoun, rivals, encoding, message",
    [
        ("\bsie\b", "es", "utf-8", "match nothing in the source; in JSON \\b is a backspace"),
        ("sie", "\bes\b", "utf-8", "one of the patterns can match nothing; in JSON"),
        ("they", "es", "utf-8", 'match nothing in the source; check that "pronoun" (they)'),
        ("sie", "daß", "cp1252", "save it as UTF-8"),
    ],
)
def test_rules_that_cannot_work_are_refused(command, corpus_flags, pronoun, rivals, encoding, message):
    rules = {"name": "n", "pronoun": pronoun, "translations": {"it": {"target": "it", "rivals": rivals}}}
    rules |= {"classes": {"c": {"translations": ["it"]}}, "readings": [{"classes": ["c"]}]}
    Path("mine.json").write_text(json.dumps(rules, ensure_ascii=False), encoding)
    write("hyp", *Path("test.en").read_text("utf-8").splitlines())
    error = command(f"evaluate {corpus_flags} hyp --pronoun-rules mine.json", fails=True)
    assert "mine.json" in error and message in error
