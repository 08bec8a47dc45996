"""``python -m ctx_fairseq.demo corpus FOLDER`` writes the dialogues; ``table FOLDER HYP...`` scores systems on them."""

import argparse
from pathlib import Path

from ctx_preprocessing.files import read_lines

from ..analysis.quality.table1_scores import score_systems
from .dialogues import CASES, write_corpus
from .scoring import pronoun_accuracy


def print_table(corpus: Path, outputs: list[Path], case: str = "previous") -> None:
    references = list(filter(None, read_lines(corpus / "test.en")))
    systems = {path.stem: list(filter(None, read_lines(path))) for path in outputs}
    scores = score_systems(references, systems, samples=0).systems
    print(f"\n{'System':<12}{'BLEU':>7}{'chrF3':>7}{'pronoun':>9}   (chance: {CASES[case].chance:.0%})")
    for name, lines in systems.items():
        right = pronoun_accuracy(references, lines, case)
        print(f"{name:<12}{scores[name].bleu:7.1f}{scores[name].chrf3:7.1f}{right:9.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m ctx_fairseq.demo", description=__doc__)
    parser.add_argument("action", choices=("corpus", "table"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("outputs", type=Path, nargs="*")
    parser.add_argument("--case", choices=CASES, default="previous", help="what decides the pronoun")
    args = parser.parse_args()
    if args.action == "corpus":
        write_corpus(args.folder, case=args.case)
    else:
        print_table(args.folder, args.outputs, args.case)
