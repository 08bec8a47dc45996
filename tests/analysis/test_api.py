"""The public functions give what the commands print, from lists as from files."""

from pathlib import Path

import pytest

import ctx_fairseq
from ctx_fairseq import Documents, InputError, attention, contrastive, cxmi, evaluate, heatmap, read_dump, report
from ctx_fairseq.analysis.evaluation import MEASURES
from ctx_fairseq.analysis.quality.measure import Measure
from support.dumps import REFERENCES, SOURCES, fake, system_dump, write


def test_evaluate_equals_its_command(command):
    write("a", "Sie ist hell."), write("b.de", "Es ist hell."), write("src", "It is bright.")
    systems = {"a": ["Sie ist hell."], "b": "b.de"}
    result = ctx_fairseq.evaluate(systems, reference=["Sie ist hell."], source=["It is bright."], pair="en-de")
    line = "evaluate a b.de --reference a --source src --pair en-de"
    assert result.to_json() == command(f"{line} --json") and str(result) == command(line)


def test_runs_and_results_are_objects_or_files():
    model, dump = fake((2, 2)), system_dump("d.jsonl", "2+2")
    result = evaluate(
        {"one": Documents(REFERENCES), "two": [Path(dump), SOURCES]},
        REFERENCES,
        bootstrap=20,
        cxmi={"two": cxmi(model, SOURCES, REFERENCES)},
        contrastive={"two": contrastive(model, source=SOURCES, reference=REFERENCES)},
    )
    assert [system["runs"] for system in result.to_json()["systems"]] == [1, 2]
    assert {"cxmi", "contrastive"} <= {finding.key for finding in result.verdict.systems[0].findings}
    with pytest.raises(InputError, match="no system has that name"):
        evaluate({"one": REFERENCES}, REFERENCES, shuffled={"two": REFERENCES})


def test_attention_and_heatmap(command):
    dump = system_dump("d.jsonl", "2+1")
    assert (
        attention(dump).to_json(1)
        == attention(read_dump(dump)).to_json(1)
        == command(f"analyze {dump} --min-freq 1 --json")
    )
    assert heatmap(dump, word="her").axes[0].get_xlabel().startswith("Unit 3")
    with pytest.raises(InputError, match="rank 2: must be from 1 to 1"):
        heatmap(dump, word="her", rank=2)


class Length(Measure):
    name, title, part = "length", "Words in a line", "quality"

    def compute(self):
        return {"words": self.column(lambda run: [(len(line.split()), 1) for line in run.lines])}


def test_a_new_measure_shows_everywhere(command, monkeypatch):
    monkeypatch.setattr("ctx_fairseq.analysis.evaluation.MEASURES", [*MEASURES, Length])
    line = f"evaluate --reference {write('ref', 'a b', 'c d e')} ref {write('hyp', 'a', 'b')} --bootstrap 20"
    assert [system["words"] for system in command(f"{line} --json")["systems"]] == [2.5, 1]
    assert "ref,2.5," in command(f"{line} --table length --format csv")
    assert " words" in command(line) and Length.title in report(evaluate({"a": "hyp"}, "ref"))
