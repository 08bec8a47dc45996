import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from ctx_fairseq import evaluate
from ctx_fairseq.analysis.inputs.systems import system_names
from ctx_fairseq.analysis.quality.metrics import Bleu, Chrf3
from ctx_preprocessing.errors import InputError
from support.dumps import REFERENCES, record, system_dump, write, write_dump
from support.toy_systems import UNITS, translations, write_units

LINES = ["The tap is dripping again.", "We shall call a plumber tomorrow.", "He is never on time."]


def test_figures_are_those_of_sacrebleus_command(command):
    write("ref", *LINES)
    write("hyp", LINES[0], "Someone will call later on.", "Never mind.")
    flags = ["ref", "-i", "hyp", "-m", "bleu", "chrf", "--chrf-beta", "3", "-w", "6"]
    bleu, chrf = json.loads(subprocess.check_output([sys.executable, "-m", "sacrebleu", *flags]))
    result = command("evaluate --reference ref hyp --json")
    (system,) = result["systems"]
    assert (system["name"], system["bleu"], system["chrf3"]) == ("hyp", approx(bleu["score"]), approx(chrf["score"]))
    assert result["signatures"] == {"bleu": bleu["signature"], "chrf3": chrf["signature"]}
    p, r = system["precision"], system["recall"]
    assert 10 * p * r / (9 * p + r) == approx(system["chrf3"])


@pytest.mark.parametrize("count", [1, 3])
def test_counting_many_lines_at_once_equals_sacrebleus_loop(count, monkeypatch):
    monkeypatch.setattr("ctx_fairseq.analysis.quality.metrics._CHUNK", 7)
    rng, words = random.Random(count), ["a", "ab", "b,", "Ünï", "\U0001f600", "3.5", "\u00a0"]
    output, *references = (
        [" ".join(rng.choices(words, k=rng.randrange(9))) for _ in range(60)] for _ in range(1 + count)
    )
    for ours, theirs in ((Bleu(references, "en"), BLEU()), (Chrf3(references), CHRF(beta=3))):
        assert ours.statistics(output).tolist() == theirs._extract_corpus_statistics(output, references)


def test_every_reference_counts(command):
    other = ["The tap drips once more.", *LINES[1:]]
    output = [other[0], "We shall call a plumber.", LINES[2]]
    line = f"evaluate --reference {write('a', *LINES)} --reference {write('b', *other)} {write('hyp', *output)}"
    result = command(f"{line} --json")
    assert result["systems"][0]["bleu"] == approx(BLEU().corpus_score(output, [LINES, other]).score)
    assert result["signatures"]["bleu"].startswith("nrefs:2")
    write("b", *other[:2])
    assert "b:3: out of step with a" in command(line, fails=True)


def test_the_summary_keeps_its_marks_in_every_format(command):
    files = [write_units(name, translations(1, skill, True)) for name, skill in [("a", 0.5), ("b|_x", 1)]]
    line = f"evaluate --reference {write_units('ref', UNITS)} {' '.join(files)} --format"
    marked = {"text": "[100.0]*", "markdown": r"| b\|\_x | **100.0**\* |", "latex": r"\textbf{100.0}$^{*}$"}
    for form, cell in {**marked, "csv": "b|_x,100.0,100.0,BLEU; chrF3,BLEU*; chrF3*,"}.items():
        assert cell in (text := command(f"{line} {form}")) and "nrefs:1" in text and "Table" not in text
    assert command(f"{line} text --table scores") == command(f"{line} text --table 1")


def test_bootstrap_is_sacrebleus():
    rng = random.Random(1)
    references = [" ".join(rng.choices(["ab", "cd", "ef", "gh", "ij", "kl"], k=9)) for _ in range(40)]
    systems = {name: [" ".join(w for w in r.split() if rng.random() < 0.8) for r in references] for name in "ab"}
    metrics = {"bleu": BLEU(references=[references]), "chrf": CHRF(beta=3, references=[references])}
    _, theirs = PairedTest(list(systems.items()), metrics, None, test_type="bs", n_samples=200)()
    _, b, same = evaluate({**systems, "same": systems["a"]}, references, bootstrap=200).to_json()["systems"]
    assert (b["bleu_p"], b["chrf3_p"]) == approx((theirs["BLEU"][1].p_value, theirs["chrF3"][1].p_value))
    assert same["bleu_p"] == 1


def test_unequal_lengths_give_both_counts(command):
    write("ref", *LINES[:2])
    write("hyp", *LINES)
    assert "hyp:3: has 3 lines, but ref has 2 lines" in command("evaluate --reference ref hyp", fails=True)
    assert "ref has 2 lines but hyp has 3" in command("evaluate --reference ref --source hyp ref", fails=True)
    write_dump("d.jsonl", record("a", "x"))
    assert "has 1 records, but ref has 2" in command("evaluate --reference ref d.jsonl", fails=True)


@pytest.mark.parametrize("line, warning", [("the tab@@ le .", "still segmented"), ("the table .", "still tokenized")])
def test_unfinished_text_gets_a_warning(command, caplog, line, warning):
    command(f"evaluate --reference {write('ref', 'the table.')} {write('hyp', line)}")
    assert f"hyp: {warning}" in caplog.text


@pytest.mark.parametrize("target_context, has_own_windows", [("free", True), ("reference", False)])
def test_perfect_context_earns_only_a_window_score(command, target_context, has_own_windows):
    write("ref", *LINES[:2])
    more = {"context": "2+2", "target_context": target_context}
    write_dump(
        "d.jsonl",
        record("a", "zzz", window_text="zzz", **more),
        record("a _BREAK_ b", f"{LINES[0]} _BREAK_ zzz", window_text=f"{LINES[0]} zzz", **more),
    )
    (system,) = command("evaluate --reference ref d.jsonl --json")["systems"]
    assert system["bleu"] == system["chrf3"] == 0
    assert (system["window"]["chrf3"] > 20) == has_own_windows


def test_windows_do_not_cross_documents(command):
    write("ref", LINES[0], LINES[1], "", LINES[2])
    write("hyp", LINES[0], "Call him.", "", LINES[2])
    expected = BLEU().corpus_score(
        [LINES[0], f"{LINES[0]} Call him.", LINES[2]], [[LINES[0], f"{LINES[0]} {LINES[1]}", LINES[2]]]
    )
    assert command("evaluate --reference ref hyp --json")["systems"][0]["window"]["bleu"] == approx(expected.score)


def test_text_and_dumps_line_up_with_or_without_boundary_lines(command, corpus_flags):
    write("bare", *filter(None, REFERENCES))
    write("trailing", *REFERENCES, "", "")
    system_dump("2+2.jsonl.gz", "2+2")
    result = command(f"evaluate {corpus_flags} bare trailing 2+2.jsonl.gz --json")
    assert result["units"] == 6
    assert {s["name"]: s["bleu"] for s in result["systems"]} == approx({"bare": 100, "trailing": 100, "2+2": 100})


def test_a_line_blank_on_one_side_is_a_unit():
    write("src", "a", "", "c", "", "d")
    write("ref", "x", "y", "", "", "w")
    result = evaluate({"a": ["1", "", "3", "", "4"]}, "ref", "src")
    assert (result.corpus.docs, result.systems[0].lines) == ([0, 0, 0, 1], ["1", "", "3", "4"])
    write_dump("d.jsonl", record("a", "1"), record("", ""), record("c", "3"), record("d", "4", doc=1))
    assert evaluate({"a": "d.jsonl"}, "ref").systems[0].lines == ["1", "", "4"]


@pytest.mark.parametrize("name, labels", [("t.docids", ["a", "a", "b"]), ("t.ids", ["f\tg\t1", "f\tg\t2", "f\th\t1"])])
def test_documents_come_from_a_label_file(name, labels):
    write(name, *labels)
    assert evaluate({"a": LINES}, write("t.en.gz", *LINES)).corpus.docs == [0, 0, 1]


@pytest.mark.parametrize("encoding, flag", [("utf-8-sig", ""), ("utf-16", ""), ("cp1252", "--encoding windows-1252")])
def test_reference_as_people_save_it(command, encoding, flag):
    Path("ref").write_bytes("Café au lait, please.\r\n\r\nIt’s fine by me.".encode(encoding))
    write("hyp", "Café au lait, please.", "", "It’s fine by me.")
    result = command(f"evaluate --reference ref hyp {flag} --json")
    assert (result["units"], result["systems"][0]["chrf3"]) == (2, approx(100))


def test_translations_have_an_encoding_flag_of_their_own():
    Path("hyp").write_bytes("Café\n".encode("cp1252"))
    with pytest.raises(InputError, match="hyp:1: .* --hyp-encoding windows-1252"):
        evaluate({"a": "hyp"}, write("ref", "Café"))
    assert evaluate({"a": "hyp"}, "ref", hyp_encoding="windows-1252").systems[0].lines == ["Café"]


def test_a_dump_may_leave_out_blank_source_lines(command):
    write("src", "a", "", "c")
    write("ref", "x", "y", "z")
    write_dump("dump.jsonl", record("a", "x"), record("c", "z", doc=1))
    assert evaluate({"a": "dump.jsonl"}, "ref", "src").systems[0].lines == ["x", "", "z"]
    command("report --source src --reference ref dump.jsonl -o report.html")
    assert Path("report.html").stat().st_size > 0


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_keeps_what_a_log_holds(name):
    write("ref", "x")
    with open(write("log", "earlier"), "a") as log:
        code = "from ctx_fairseq.cli import main; main()"
        subprocess.run([sys.executable, "-c", code, *f"evaluate --reference ref ref -o {name}".split()], stdout=log)
    assert Path("log").read_text().startswith("earlier\nScores")


def test_a_replaced_output_keeps_its_permissions(command):
    Path(write("private", "old")).chmod(0o600)
    command(f"evaluate --reference {write('ref', 'x')} ref -o private --overwrite")
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_an_accent_scores_the_same_composed_or_not(command):
    write("nfc", "Caf\u00e9 au lait, please.")
    write("nfd", "Cafe\u0301 au lait, please.")
    for line in ("--reference nfc nfd", "--reference nfd nfc"):
        assert command(f"evaluate {line} --json")["systems"][0]["bleu"] == approx(100)


@pytest.mark.parametrize("flags", ["--reference lf cr", "--reference cr lf", "--reference lf --source cr lf"])
def test_old_mac_line_ends_are_named_as_the_cause(command, flags):
    write("lf", *LINES)
    Path("cr").write_bytes("\r".join(LINES).encode())
    assert "cr:1: its lines end in CR alone" in command(f"evaluate {flags}", fails=True)


@pytest.mark.parametrize(
    "paths, names",
    [
        (["r/baseline.jsonl.gz", "r/2+2.jsonl.gz", "lr0.5.txt"], ["baseline", "2+2", "lr0.5"]),
        (["a/test.en", "b/test.en", "c.en"], ["a", "b", "c"]),
        (["a/x.en", "a/x.jsonl"], ["x.en", "x.jsonl"]),
        (["a/x", "a/x"], ["x (1)", "x (2)"]),
    ],
)
def test_systems_are_named_after_their_files(paths, names):
    assert system_names(paths) == names
