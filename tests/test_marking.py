"""``ctx-fairseq focus`` and ``fairseq-train --focus``."""

import json
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ctx_fairseq.analysis.quality.pronoun_rules import DEFAULT_RULES
from ctx_fairseq.data import indexed as units
from ctx_fairseq.data.dataset import WindowDataset
from ctx_fairseq.data.focus import Focus, Pronouns
from ctx_fairseq.data.folder import DataFolder
from ctx_fairseq.data.lexicon import PAD, SPECIAL_SYMBOLS, TokenIds
from ctx_fairseq.data.windows import Framing, Window, Windows
from ctx_fairseq.experiment import marking
from ctx_fairseq.experiment.dialogues import NOUNS
from ctx_fairseq.experiment.marking import TrainingText, TrainingWindows
from ctx_fairseq.models.objective import Choice, Objective
from ctx_fairseq.plugin import criterion
from ctx_fairseq.plugin.task import ContextTranslationTask
from ctx_fairseq.systems.translator import Translator, UnitScore
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.pipeline import Pipeline
from ctx_preprocessing.sentence_piece import SentencePiece
from support.programs import ours, parameters, train, write_lines


@pytest.fixture
def small(corpus, data):
    """A folder with the vocabulary of `data`, and five dialogues to train on."""
    ours(f"prepare --like {data} --train {corpus}/test --valid {corpus}/valid --out small")
    return "small"


def marked(folder):
    return json.loads(next(Path(folder).glob("*.focus.json")).read_text())["marked"]


def mark_three_documents(command, pairs):
    """What `focus` prints, and how often it marks each target, if each document is ``pairs``."""
    for side, lang in enumerate(("en", "de")):
        write_lines(f"train.{lang}", (pair[side] for pair in pairs * 3))
    write_lines("train.docids", (str(doc) for doc in range(3) for _ in pairs))
    command("prepare -s en -t de --train train --bpe-merges 100 --out data")
    return command("focus data"), Counter(pairs[unit % len(pairs)][1] for unit in marked("data"))


TABLE, LAMP, BOOK = ("The table.", "Der Tisch."), ("The lamp.", "Die Lampe."), ("The book.", "Das Buch.")
HIM, HER, IT, THAT = (("I like it.", f"Ich mag {word}.") for word in ("ihn", "sie", "es", "das"))
YES = ("Yes.", "Ja.")


def test_rules_mark_a_pronoun_only_where_a_short_window_shows_its_cue(command):
    long = ("I want it.", "Ich will ihn" + " sehr" * 60)
    pairs = [
        TABLE,
        YES,
        HIM,
        YES,
        ("I see it.", "Ich sehe ihn."),
        LAMP,
        HER,
        TABLE,
        ("He has it.", "Er hat ihn."),
        long,
    ]
    printed, counts = mark_three_documents(command, pairs + [YES, YES, *[("I see it.", "Ich sehe sie.")] * 2])
    assert counts == {"Ich mag ihn.": 3, "Ich mag sie.": 3}
    assert "Marked 6 of 42 training units by the rules for it, you\n" in printed and "(Yes.) I like it." in printed
    assert json.loads(Path("data/train.en-de.en.focus.json").read_text())["pronouns"] == ["ihn", "sie"]


def test_a_dominant_translation_is_thinned_out_and_joined_by_the_pronouns_other_uses(command):
    printed, counts = mark_three_documents(command, [TABLE, HIM, *[BOOK, IT] * 3, *[THAT] * 9])
    assert counts == {"Ich mag ihn.": 3, "Ich mag es.": 3, "Ich mag das.": 3} and "it: anything else (3)" in printed


def test_forms_of_address_are_marked_where_a_title_or_an_earlier_line_shows_them(command):
    pairs = [YES, ("Do you sing?", "Singst du?"), ("You laugh.", "Du lachst."), YES, YES]
    pairs += [("Can you swim?", "Können Sie schwimmen?"), YES, YES, ("Sir!", "Herr!"), ("Do you go?", "Gehen Sie?")]
    assert mark_three_documents(command, pairs)[1] == {"Du lachst.": 3, "Gehen Sie?": 3}


@pytest.mark.parametrize(
    "tokenization, pieces, wanted",
    [
        (Pipeline, "Er er@@ st e@@ s . e@@ s@@ sen", "Er e@@ s"),
        (SentencePiece, "▁Er ▁ er st ▁ e s . ▁ e s sen", "▁Er ▁ e s"),
    ],
)
def test_a_pronoun_of_several_pieces_is_chosen_too_but_not_the_start_of_another_word(tokenization, pieces, wanted):
    token_ids = TokenIds([*SPECIAL_SYMBOLS, *dict.fromkeys(pieces.split())])
    spelling = SimpleNamespace(words=tokenization.words, encode=lambda line: wanted.split())
    pronouns, unit = Pronouns({"er", "es"}, token_ids, spelling), token_ids.encode(pieces.split()).ids
    kept = pronouns.within(np.array([*unit[:-1], token_ids.break_id, *unit]))
    assert [token_ids.symbols[piece] for piece in kept if piece != PAD] == wanted.split() * 2
    assert set(pronouns.ids) == set(kept) - {PAD}


def test_the_choice_is_weighted_and_the_writing_of_a_pronoun_is_not():
    def extra_loss(*probabilities):
        plain = Objective(torch.arange(2), torch.tensor([1, 0]), torch.ones(2), 0.0)
        weighted = plain._replace(choice=Choice(torch.tensor([1, 2]), torch.tensor([1, 0]), 3))
        log_probs = torch.tensor([probabilities] * 2).log()
        return float(weighted.loss(log_probs)[0] - plain.loss(log_probs)[0])

    assert extra_loss(0.6, 0.1, 0.3) == pytest.approx(3 * np.log(4))
    assert extra_loss(0.2, 0.2, 0.6) == pytest.approx(3 * np.log(4))


def test_training_weights_the_choice_between_the_marked_pronouns(small, monkeypatch):
    ours(f"focus {small}")
    seen, symbols = [], DataFolder(small).lexicon.target_symbols
    monkeypatch.setattr(criterion, "Objective", lambda *args: seen.append(Objective(*args)) or seen[-1])
    train(small, "model", "--focus 1 --focus-weight 4 --disable-validation", 1)
    pronouns = json.loads(next(Path(small).glob("*.focus.json")).read_text())["pronouns"]
    choice = seen[0].choice
    assert {symbols[piece].lower() for piece in choice.pieces} >= set(pronouns) and choice.weight == 3
    assert set() < {symbols[piece].lower() for piece in choice.chosen if piece != PAD} <= set(pronouns)
    with pytest.raises(InputError, match="--focus-weight goes with --focus"):
        train(small, "other", "--focus-weight 4")


def test_units_of_ones_own_choice(small):
    assert marking.focus(small, units=np.array([5, 1, 5])).method == "a list of units" and marked(small) == [1, 5]
    with pytest.raises(InputError, match="no unit 35"):
        marking.focus(small, units=[35])


def test_scanning_for_ids_equals_looking_at_each_unit(small, monkeypatch):
    monkeypatch.setattr(units, "_SCANNED_TOGETHER", 4)
    source = DataFolder(small).split("train").source
    wanted = np.arange(1000) % 7 == 0
    expected = [wanted[source.ids(unit)].any() for unit in range(len(source))]
    assert source.holding(wanted).tolist() == expected and len(set(expected)) == 2


def test_a_models_gain_finds_the_same_units_as_the_rules(small, checkpoint, monkeypatch):
    ours(f"focus {small}")
    by_rules, text = marked(small), TrainingText(DataFolder(small))
    assert by_rules == [unit for unit in range(len(text)) if "sie" in text.pieces(0, unit)]
    true_windows = [[text.pieces(0, unit - 1), text.pieces(0, unit)] for unit in range(1, len(text))]

    def score(model, windows, real=Translator.score):
        """A pronoun is sure after its true context, and nothing else depends on context."""
        return [
            UnitScore(tokens, [-(token in NOUNS and window.source not in true_windows) for token in tokens])
            for window, (tokens, _) in zip(windows, real(model, windows), strict=True)
        ]

    monkeypatch.setattr(Translator, "score", score)
    ours(f"focus {small} --cxmi {checkpoint('2+1')} --top 20")
    assert len(marked(small)) == 7 and set(marked(small)) <= set(by_rules)


def test_a_sample_scores_only_so_many_short_units_in_their_real_windows(small, checkpoint, monkeypatch):
    text, seen = TrainingText(DataFolder(small)), []

    def score(model, windows, real=Translator.score):
        seen.append(list(windows))
        return real(model, seen[-1])

    monkeypatch.setattr(Translator, "score", score)
    monkeypatch.setattr(marking, "MAX_WORDS", 3)
    ours(f"focus {small} --cxmi {checkpoint('2+2')} --sample 6 --top 100")
    sampled = marked(small)
    assert len(sampled) == 6 and all(len(text.text(0, unit).split()) <= 3 for unit in sampled)
    true, shuffled = seen
    expected = [tuple([text.pieces(side, unit - 1), text.pieces(side, unit)] for side in (0, 1)) for unit in sampled]
    assert sorted((window.source, window.target) for window in true) == sorted(expected) and len(shuffled) == 6

    ours(f"focus {small} --cxmi {checkpoint('2+2')} --sample 6 --top 50")
    assert len(marked(small)) == 3 and set(marked(small)) < set(sampled)
    ours(f"focus {small} --cxmi {checkpoint('2+2')} --sample 6 --top 100 --seed -1 --batch-size 2 --cpu")
    assert len(marked(small)) == 6 and marked(small) != sampled


def test_a_sample_larger_than_the_corpus_is_reported(small, checkpoint, command, caplog):
    printed = command(f"focus {small} --cxmi {checkpoint('2+1')} --sample 1000 --top 50")
    assert "Marked 15 of 35 training units by P-CXMI (the top 50% of up to 1,000 random short units, seed 1)" in printed
    assert "--sample 1000: only 30 units" in caplog.text


def test_windows_stop_at_documents_and_at_units_that_are_too_long(command):
    for lang in ("de", "en"):
        write_lines(f"train.{lang}", ["a", "b", "c", "x " * 30, "d", "e", "", "f", "g"])
    write_lines("train.speakers", [*"AABBAB", "", *"AA"])
    command("prepare -s de -t en --train train --bpe-merges 10 --out data")
    corpus = TrainingText(DataFolder("data"))
    window = Window.parse("2+2", kinds={"following": 1, "speaker_tags": True})
    windows = TrainingWindows(corpus, Framing.of(window, corpus.lexicon, max_source=20))
    assert windows.units.tolist() == [0, 1, 2, 4, 5, 6, 7]

    def shown(unit):
        """The units so far, those that follow, and for each of them whether it has the first one's speaker."""
        source, following = ("".join(sum(units, [])) for units in (windows[unit].source, windows[unit].following))
        return source, following, [speaker == windows[unit].speakers[0] for speaker in windows[unit].speakers]

    assert [shown(unit) for unit in windows.units] == [
        *[("a", "b", [True, True]), ("ab", "c", [True, True, False]), ("bc", "", [True, False])],
        *[("d", "e", [True, False]), ("de", "", [True, False])],
        *[("f", "g", [True, True]), ("fg", "", [True, True])],
    ]
    assert windows[2].target == [["b"], ["c"]]


@pytest.mark.parametrize("share", [0.25, 1])
def test_an_epoch_has_its_share_of_marked_units_each_as_often_as_the_others(share):
    focus = Focus(np.array([3, 50, 51]), share, seed=1)
    counts = Counter(focus.draw(120, epoch=1)[0].tolist())
    assert [counts.pop(unit) for unit in (3, 50, 51)] == [share * 40] * 3
    assert len(counts) == counts.total() == 120 * (1 - share)
    first, again, second = (focus.draw(120, epoch)[0].tolist() for epoch in (1, 1, 2))
    assert first == again != second


def test_copies_of_a_marked_unit_go_into_different_batches(small):
    split, task = DataFolder(small).split("train"), Translator.load(train(small, "model", updates=1)).task
    windows = Windows(task.framing, split.source, split.target, split.doc_starts)
    dataset = WindowDataset("train", windows, task.collation, focus=Focus(np.arange(7), 1, seed=1))
    batches = dataset.batch_by_size(dataset.ordered_indices(), max_sentences=7)
    assert [sorted(batch) for batch in batches] == [list(range(7))] * 5


def test_training_draws_by_the_marks_and_resumes_exactly(small, monkeypatch):
    ours(f"focus {small}")
    seen, step = [], ContextTranslationTask.train_step

    def record(task, sample, *args, **kwargs):
        seen.extend(sample["id"].tolist())
        return step(task, sample, *args, **kwargs)

    monkeypatch.setattr(ContextTranslationTask, "train_step", record)
    flags = "--context 2+2 --focus 0.8 --batch-size 8"  # 35 units make an epoch of five updates
    unbroken = parameters(train(small, "unbroken", flags, 12))
    assert sum(unit in marked(small) for unit in seen[:35]) == 28 and sorted(seen[:35]) != sorted(seen[35:70])
    train(small, "broken", flags, 7)
    torch.testing.assert_close(parameters(train(small, "broken", flags, 12)), unbroken, rtol=0, atol=0)


def test_a_run_is_not_resumed_with_other_marks(small):
    ours(f"focus {small}")
    last, path = train(small, "model", "--focus 0.5", 1), next(Path(small).glob("*.focus.json"))
    path.write_text(json.dumps({**json.loads(path.read_text()), "marked": [1, 2]}))
    with pytest.raises(InputError, match="trained on other marks"):
        train(small, "model", "--focus 0.5", 2)
    state = torch.load(last)
    del state["extra_state"]["focus_marks"]  # as in a checkpoint from before they were noted
    torch.save(state, last)
    assert torch.load(train(small, "model", "--focus 0.5", 2))["optimizer_history"][-1]["num_updates"] == 2


def test_mistakes_are_named(small, data, checkpoint, command):
    with pytest.raises(InputError, match="has none; run ctx-fairseq focus small"):
        train(small, "model", "--focus 0.5")
    assert "this one is 1+1" in command(f"focus {small} --cxmi {checkpoint('1+1')}", fails=True)
    assert "--top goes with --cxmi" in command(f"focus {small} --top 5", fails=True)
    assert "--sample goes with --cxmi" in command(f"focus {small} --sample 5", fails=True)
    assert "must be 1 or more" in command(f"focus {small} --cxmi {checkpoint('2+1')} --sample 0", fails=True)
    without_swaps = DEFAULT_RULES.with_name("en-de-they.json")
    assert 'for they have no "swaps"' in command(f"focus {small} --pronoun-rules {without_swaps}", fails=True)
    ours(f"focus {small}")
    shutil.copytree(data, "other")
    shutil.copy(next(Path(small).glob("*.focus.json")), "other")
    with pytest.raises(InputError, match="made for other text"):
        train("other", "model", "--focus 0.5")
