"""The paper's four systems on synthetic dialogues, in which "sie" can be resolved only from the line before."""

import logging
import multiprocessing
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctx_fairseq.systems.evaluate import evaluate
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import read_lines, write_text

from .dialogues import CASES, pronoun_accuracy, write_corpus
from .experiment import Experiment
from .run import Run
from .runner import Command, Runner

_EXTENDED = ("2+1-prefix", "2+1-break")
_QUICK = "--lr 0.02 --dropout 0 --recurrent-dropout 0 --disable-validation"  # these dialogues cannot be overfitted


class InProcess(Runner):
    """Also trains in this process. With tiny models, starting a new one would take as long as the training."""

    def runs_here(self, command: Command) -> bool:
        return True


def carry_out_demo(work: Path, overwrite: bool = False) -> Experiment:
    """Train the systems, two at a time, and write the report. All get the target tokens of 2+2, which is returned."""
    write_corpus(work / "corpus")
    runner = InProcess(overwrite)
    last = Experiment("2+2", work / "corpus", profile="demo", work=work)
    quick = replace(last, updates=400, training=_QUICK)
    last = last if not overwrite and Run(quick, 1).conflict() else quick  # a folder begun with the profile's settings
    Run(last, 1).prepare(runner)
    extended = [replace(last, recipe=name, context=None, context_flags=None, tokens_of=last) for name in _EXTENDED]
    helper = multiprocessing.get_context("spawn").Process(target=_help, args=(extended, runner))
    helper.start()
    for system in (last, last.control()):
        system.carry_out(runner, report=False)
    helper.join()
    for system in extended:  # done already, unless the helper met an error, which is then shown here
        system.carry_out(runner, report=False)
    with write_text(work / "evaluation.txt") as stream:
        stream.write(last.carry_out(runner))
    return last


def _help(systems: list[Experiment], runner: Runner) -> None:
    logging.basicConfig(format="ctx-fairseq demo: %(message)s")
    with suppress(KeyboardInterrupt, InputError, OSError):
        for system in systems:
            system.carry_out(runner, report=False)


def demo_table(work: Path) -> str:
    """Each system's scores, and how often it translates "sie" with the right pronoun."""
    references, names = list(filter(None, read_lines(work / "corpus/test.en"))), ("baseline", *_EXTENDED, "2+2")
    systems = {name: list(filter(None, read_lines(work / f"seed1/test/{name}.txt"))) for name in names}
    rows = [f"{'System':<12}{'BLEU':>7}{'chrF3':>7}{'pronoun':>9}   (chance: {CASES['previous'].chance:.0%})"]
    for name, scores in zip(names, evaluate(systems, references, bootstrap=0).to_json()["systems"], strict=True):
        accuracy = pronoun_accuracy(references, systems[name])
        rows.append(f"{name:<12}{scores['bleu']:7.1f}{scores['chrf3']:7.1f}{accuracy:9.0%}")
    return "\n".join(rows)
