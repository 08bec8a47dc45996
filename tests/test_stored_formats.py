"""What each release stored opens in every later one. Never change the files in tests/formats; add a folder."""

import gzip
import json
from pathlib import Path

import pytest

from ctx_fairseq.analysis.context_use.cxmi import Cxmi
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_fairseq.data.checkpoints import read_budget
from ctx_fairseq.data.dump import read_dump
from support.programs import column, generate, lines_of, ours, parameters, train

FORMATS = Path(__file__).parent / "formats"
IMPORTED = FORMATS / "imported-v2"  # a T5 with random weights, and a folder prepared like it, with marks
GREEDY = "--precision fp32 --cpu --beam 1"


@pytest.fixture(params=sorted(FORMATS.glob("v*")), ids=lambda path: path.name)
def stored(request):
    return request.param


def assert_holds(found, expected, where=""):
    """Every stored value is found again. A later release may add keys, and write a later version."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"format_version"}:
            assert_holds(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{number}]")
    else:
        assert found == (pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected), where


def read(path):
    """A JSON file, or the lines of a dump."""
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def read_cxmi(path):
    """These files' totals count the end symbol. Today's figure comes from the gains of their other tokens."""
    data = read(path)
    data["tokens"] -= data["units"]
    for control in data["cxmi"]:
        total = sum(sum(unit["gains"][control][:-1]) for unit in data["reference"])
        data["cxmi"][control] = {"value": total / data["tokens"]}
    return data


@pytest.mark.parametrize("stored", [*FORMATS.glob("v*"), IMPORTED], ids=lambda path: path.name)
def test_the_folder_holds_its_windows(stored):
    assert ours(f"windows {stored}/data --split test --context 2+2").splitlines() == lines_of(stored / "windows.txt")


def test_the_checkpoint_translates_raw_text_and_the_folder_as_in_the_dump(stored):
    """The dump has each window with its speaker tags, so this reads the folder's speakers too."""
    expected = lines_of(stored / "translation.txt")
    found = ours(f"translate {stored}/checkpoint.pt {stored}/source.txt {GREEDY} --dump-attention raw.jsonl.gz")
    assert found.splitlines() == expected
    assert_holds(read(Path("raw.jsonl.gz")), read(stored / "dump.jsonl.gz"))

    printed = generate(stored / "data", stored / "checkpoint.pt", "--beam 1 --dump-attention folder.jsonl.gz")
    assert column(printed, "D") == list(filter(None, expected))
    assert_holds(sorted(read(Path("folder.jsonl.gz")), key=lambda line: line["id"]), read(stored / "dump.jsonl.gz"))


def test_training_resumes_from_the_checkpoint(stored):
    flags = f"{lines_of(stored / 'flags.txt')[0]} --restore-file {stored}/checkpoint.pt"
    before, after = parameters(stored / "checkpoint.pt"), parameters(train(stored / "data", "model", flags, 401))
    assert 0 < max((after[name] - before[name]).abs().max() for name in before) < 0.1


def test_the_dump_is_read_whole_and_gives_the_same_analysis(stored):
    records = [
        {**vars(record), "attention": record.attention.tolist()} for record in read_dump(stored / "dump.jsonl.gz")
    ]
    assert_holds(records, read(stored / "dump.jsonl.gz"))
    assert_holds(json.loads(ours(f"analyze {stored}/dump.jsonl.gz --json")), read(stored / "analysis.json"))


def test_the_cxmi_file_and_the_model_give_the_gains_of_each_token(stored):
    texts = f"--source {stored}/source.txt --reference {stored}/translation.txt --dump {stored}/dump.jsonl.gz"
    ours(f"cxmi {stored}/checkpoint.pt {texts} --precision fp32 -o cxmi.json")
    for found in (Cxmi.load(stored / "cxmi.json").to_json(), read(Path("cxmi.json"))):
        assert_holds(found, read_cxmi(stored / "cxmi.json"))


def test_an_imported_checkpoint_translates_and_scores_as_it_did():
    model, source = IMPORTED / "checkpoint.pt", IMPORTED / "source.txt"
    found = ours(f"translate {model} {source} {GREEDY} --plain --max-len-a 0 --max-len-b 6 --target-context own")
    assert found.splitlines() == lines_of(IMPORTED / "translation.txt")
    ours(f"cxmi {model} --source {source} --reference {IMPORTED}/reference.txt --precision fp32 -o cxmi.json")
    assert_holds(read(Path("cxmi.json")), read_cxmi(IMPORTED / "cxmi.json"))


def test_an_imported_checkpoint_is_tuned_on_the_marked_units():
    flags = f"--arch ctx_pretrained --finetune-from-model {IMPORTED}/checkpoint.pt --context 2+2 --focus 1"
    budget = read_budget(train(IMPORTED / "data", "model", f"{flags} --criterion context_cross_entropy", 1))
    targets = [[*line.split("\t")[1].split(), "</s>"] for line in lines_of(IMPORTED / "windows.txt")]  # also train's
    assert budget.target_tokens / budget.windows == (len(targets[1]) + len(targets[6])) / 2


def test_pronoun_rules_keep_their_meaning(stored):
    rules, source, reference = PronounRules(stored / "rules.json"), "I see you.", "Ich sehe Sie."
    verdicts = rules.judge(rules.classify(source, reference), source, reference, "Ich sehe sie.")
    assert verdicts == [stored.name == "v1"]  # version 1 cannot ask for case
