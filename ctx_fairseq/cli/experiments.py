"""``run`` and ``demo``: whole experiments, from raw text to a report."""

import argparse
import os
import shlex
import sys
from dataclasses import fields
from pathlib import Path

from ctx_fairseq.experiment.demo import carry_out_demo, demo_table
from ctx_fairseq.experiment.dialogues import CASES, write_corpus
from ctx_fairseq.experiment.experiment import Experiment
from ctx_fairseq.experiment.recipes import PROFILES, RECIPES, words
from ctx_preprocessing.errors import InputError

from .flags import add_encoding_argument


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RECIPE [MODEL] CORPUS [FLAGS] [-- FAIRSEQ-TRAIN FLAGS]"
    parser.epilog, parser.allow_abbrev = "Run the same command again to resume.", False
    add = parser.add_argument
    add("recipe", metavar="RECIPE", choices=RECIPES, help=", ".join(RECIPES))
    add("model", metavar="MODEL", nargs="?", help="for pretrained and focus: a Hugging Face name or folder")
    add("corpus", metavar="CORPUS", help="a folder with {train,valid,test}.{de,en}")
    add("--training", default="", help=argparse.SUPPRESS)

    add = parser.add_argument_group("the system").add_argument
    add("--profile", metavar="P", help=f"{', '.join(PROFILES)}, or a TOML file (default: cpu, or pretrained)")
    add("--context", metavar="N+M", help="in place of the recipe's window")
    add("--updates", metavar="N", type=int, help="in place of the profile's number, for a shorter or a longer run")
    add("--units", metavar="N", type=int, help="the batch size in units, in place of the profile's")
    add("--bpe", metavar="'FLAGS'", help="other subwords, as flags of `prepare`, such as '--sentencepiece 4000'")
    add("--clean", action="store_true", default=None, help="drop training pairs that are plainly not translations")
    text = "draw this share of the windows from the units whose pronouns need context; implies --baseline"
    add("--focus", metavar="SHARE", type=float, help=text)
    add("--focus-by", metavar="CKPT", help="find those units by this context model's P-CXMI, not by pronoun rules")
    add("--marking", metavar="'FLAGS'", default="", help="flags of `focus` for --focus-by, such as '--top 10'")
    add("--search", metavar="'FLAGS'", default="", help="more search flags, such as '--beam 1 --precision int8'")
    add("--from", metavar="NAME", dest="start", help="fine-tune this system, of the same folder, seed and subwords")
    add("--devices", metavar="N", type=int, default=1, help="GPUs, or CPU processes, that share each update")

    add = parser.add_argument_group("the comparison").add_argument
    add("--seed", metavar="N", type=int, default=1, help="(default: 1)")
    add("--seeds", metavar="1,2", type=seeds, help="one run for each seed, and one report on all; implies --baseline")
    text = "also train the 1+1 control on as many target tokens, unless the folder has it"
    add("--baseline", action=argparse.BooleanOptionalAction, help=text)
    add("--pair", metavar="A-B", help="the languages (default: de-en; with a MODEL, en-de)")
    add_encoding_argument(parser)
    add("--split", choices=("test", "valid"), default="test", help="to translate and score (default: test)")
    text = "in place of the pair's own rules, for the report and for --focus; may be repeated"
    add("--pronoun-rules", metavar="JSON", action="append", default=[], help=text)
    add("--contrastive", metavar="SET", action="append", default=[], help="also rank this set; may be repeated")
    text = "also audit the system's own output on this set, in JSON Lines; may be repeated"
    add("--set", dest="sets", metavar="SET", action="append", default=[], help=text)
    add("--limit", metavar="N", type=int, help="only so many items of each --set")

    add = parser.add_argument_group("the run").add_argument
    add("--name", help="of the system, to keep a variant apart (default: the recipe's)")
    add("--work", metavar="DIR", help="where everything goes (default: runs/CORPUS-PROFILE)")
    add("--overwrite", action="store_true", help="delete this system, or its control, if it was made in another way")
    add("--tensorboard", action="store_true", help="write each run's curves into its folder")
    add("--no-report", action="store_true", help="leave the scores and the report to a later run")
    add("--no-train", action="store_true", help="only prepare the data")
    add("--dry-run", action="store_true", help="print the commands, for a shell or a cluster job, and run nothing")


def seeds(text: str) -> list[int]:
    return [int(number) for number in text.replace(",", " ").split()]


def join_values(argv: list[str]) -> list[str]:
    """Join flags for other programs to the flag that carries them, or argparse would take them for ours."""
    joined, rest = [], iter(argv)
    for word in rest:
        if word == "--":
            word = f"--training={shlex.join(rest)}"
        elif word in ("--bpe", "--marking", "--search") and (value := next(rest, None)) is not None:
            word = f"{word}={value}"
        joined.append(word)
    return joined


def run_run(args: argparse.Namespace) -> None:
    if args.seeds is None:
        args.seeds = [args.seed]
    elif args.baseline is None:
        args.baseline = True
    experiment = Experiment(**{flag.name: getattr(args, flag.name) for flag in fields(Experiment) if flag.name in args})
    if args.marking:
        _check_marking(args.marking)
    stages = {"train": not args.no_train, "report": not args.no_report, "overwrite": args.overwrite}
    print(experiment.commands(**stages) if args.dry_run else experiment.run(**stages), end="")


def _check_marking(flags: str) -> None:
    from .context_use import add_focus_arguments

    parser = argparse.ArgumentParser(exit_on_error=False)
    add_focus_arguments(parser)
    parser.add_argument("--user-dir")
    try:
        unknown = parser.parse_known_args(["data", *words(flags)])[1]
    except argparse.ArgumentError as error:
        raise InputError(f"--marking: {error}") from None
    if unknown:
        raise InputError(f"--marking: ctx-fairseq focus does not take {' '.join(unknown)}")


def add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", nargs="?", type=Path, default="runs/demo", help="(default: runs/demo)")
    add("--overwrite", action="store_true", help="train anew the systems in FOLDER that were made in another way")
    add("--corpus-only", action="store_true", help="train nothing, and write the dialogues into FOLDER itself")
    add("--case", choices=CASES, help="with --corpus-only: what decides a pronoun (default: the previous line)")


def run_demo(args: argparse.Namespace) -> None:
    if args.corpus_only:
        return write_corpus(args.folder, case=args.case or "previous")
    if args.case:
        raise InputError("--case goes with --corpus-only")
    os.environ["OMP_NUM_THREADS"] = "1"  # the models are tiny, so two of them side by side beat two threads on one
    experiment = carry_out_demo(args.folder, args.overwrite)
    program = shlex.quote(sys.argv[0]) if os.access(sys.argv[0], os.X_OK) else "ctx-fairseq"  # PATH may not have it
    model = shlex.quote(str(experiment.checkpoint()))
    print(f"""
{demo_table(args.folder)}

This data is synthetic: it shows that the systems can use context, not how well they translate.
Report:  {experiment.report_path}
Try:     printf 'Wo ist die Katze?\\nSiehst du sie?\\n' | {program} translate {model}
On your own corpus/{{train,valid,test}}.{{de,en}}:
         {program} run 2+2 corpus --seeds 1,2""")
