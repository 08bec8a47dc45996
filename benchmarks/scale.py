"""`evaluate` on a large test set, beside sacrebleu's own command with a paired bootstrap."""

import argparse
import random
import tempfile
from pathlib import Path

from ctx_preprocessing.files import read_lines

from .processes import measure
from .rounds import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds train.de and train.en as raw text")
    add("--lines", type=int, default=50_000, help="taken from its end (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    """The two systems are the German reference with a tenth and with a fifth of its words left out."""
    pairs = zip(*(read_lines(args.corpus / f"train.{language}") for language in ("en", "de")), strict=True)
    sources, references = zip(*[pair for pair in pairs if all(pair)][-args.lines :], strict=True)
    texts, rng = {"test.en": sources, "test.de": references}, random.Random(1)
    for name, share in (("a", 0.1), ("b", 0.2)):
        texts[name] = tuple(" ".join(w for w in line.split() if rng.random() > share) or line for line in references)
    texts["test.docids"] = tuple(str(number // 100) for number in range(len(sources)))
    commands = {
        "sacrebleu": "sacrebleu test.de -i a b -m bleu chrf --chrf-beta 3 --paired-bs -f text",
        "evaluate": "ctx-fairseq evaluate --reference test.de a b",
        "evaluate --source": "ctx-fairseq evaluate --source test.en --reference test.de a b",
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in texts.items():
            Path(folder, name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        usages = {name: measure(command.split(), Path(folder)) for name, command in commands.items()}
    print(f"Two systems on {len(sources):,} lines")
    print_table([[name, str(use), f"{use.seconds / usages['sacrebleu'].seconds:.2f}x"] for name, use in usages.items()])
