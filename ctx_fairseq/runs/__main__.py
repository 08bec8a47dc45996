"""``python -m ctx_fairseq.runs COMMAND``: the bookkeeping of recipes/steps.sh. It is no public interface."""

import argparse
import logging
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctx_preprocessing.errors import InputError

from .records import Record, digests
from .steps import MadeDifferently, claim, execute, is_done


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m ctx_fairseq.runs", description=__doc__)
    parser.add_argument("action", choices=_ACTIONS, help="see the function of that name")
    parser.add_argument("path", type=Path, help="the record, folder or dump that it acts on")
    add = parser.add_argument
    add("--reads", type=Path, nargs="*", default=[], help="the input files")
    add("--makes", type=Path, nargs="*", default=[], help="the outputs")
    add("--flags", default="", help="the flags that decide the outputs, one word a line")
    add("--clears", type=Path, help="a folder that this step made before, to delete if it runs again")
    add("--say", help="a message for when the command does run")
    for name in ("--log", "--stdout", "--source", "--reference"):
        add(name, type=Path)
    for name in ("--pair", "--split", "--seeds", "--encoding"):
        add(name)
    add("--updates", type=int, default=0)
    for name in ("--overwrite", "--keep", "--wait", "--named"):
        add(name, action="store_true")
    return parser


def _wanted(args: argparse.Namespace) -> Record:
    return Record.of(args.flags.splitlines(), args.reads)


def _folder(args: argparse.Namespace) -> None:
    """Print the work folder for a corpus."""
    from .folders import work_folder

    print(work_folder(args.path, args.pair, args.reads, args.named))


def _lock(args: argparse.Namespace) -> None:
    """Lock a folder, and hold the lock until every reader of standard output has ended."""
    from .folders import locked

    with locked(args.path, args.wait), suppress(BrokenPipeError):
        while True:
            os.write(sys.stdout.fileno(), b"\n" * 4096)  # blocks once the pipe is full


def _claim(args: argparse.Namespace) -> None:
    """Claim the first of the outputs, a folder. With --keep, print "kept" if it was made in another way."""
    wanted = _wanted(args)
    try:
        claim(args.path, wanted, args.makes[0], args.makes[1:], args.overwrite and not args.keep)
    except MadeDifferently as error:
        earlier = Record.load(args.path)
        is_whole = (args.makes[0] / "model.pt").exists() and not (earlier and earlier.changed_files())
        if args.keep and is_whole and _is_fair_control(earlier or Record({}, {}), wanted):
            logging.warning("%s. It is used as it is", error)
            print("kept")
        elif args.overwrite:
            claim(args.path, wanted, args.makes[0], args.makes[1:], overwrite=True)
        else:
            raise InputError(f"{error}. Choose another --name or --work, or delete it with --overwrite") from None


def _is_fair_control(baseline: Record, wanted: Record) -> bool:
    """Whether an existing ``baseline`` trained on the wanted lines, and for no fewer updates than wanted."""

    def choice_of_lines(record: Record) -> tuple[str | None, ...]:
        marks = [digest for name, digest in record.inputs.items() if name.endswith(".focus.json")]
        return record.flags.get("--focus"), record.flags.get("--clean"), *marks

    if choice_of_lines(baseline) != choice_of_lines(wanted):
        return False
    updates, wanted_updates = baseline.flags.get("--max-update"), wanted.flags.get("--max-update")
    return updates is None or wanted_updates is None or int(updates) >= int(wanted_updates)


def _step(args: argparse.Namespace) -> None:
    """Run the command after ``--``, unless its outputs are there and were made from the same files and flags."""
    wanted = _wanted(args)
    if is_done(args.path, wanted, args.makes):
        return
    if args.say:
        print(args.say, file=sys.stderr)
    if args.clears and (args.path.exists() or args.overwrite):
        shutil.rmtree(args.clears, ignore_errors=True)
    execute(args.command, args.log, args.stdout, args.updates)
    replace(wanted, outputs=digests(args.makes)).save(args.path)


def _context(args: argparse.Namespace) -> None:
    """Print "yes" if any translation in a dump was made with context."""
    from ..analysis.inputs.dump import read_dump

    print("yes" if any(record.has_context for record in read_dump(args.path)) else "no")


def _search(args: argparse.Namespace) -> None:
    """Print those of fairseq-generate's flags that set the search, and so are flags of ``translate`` too."""
    from ..generation.settings import HELP

    shared = {f"--{name.replace('_', '-')}" for name in (*HELP, "precision", "cpu", "context")}
    flags = {name: value for name, value in _wanted(args).flags.items() if name in shared}
    print(*(f"{name}={value}" if value else name for name, value in flags.items()))


def _systems(args: argparse.Namespace) -> None:
    """Print the systems' arguments for ``evaluate`` and ``report``, one a line."""
    from .results import report_flags

    seeds = args.seeds.split()
    print(*report_flags(args.path, args.split, seeds, args.source, args.reference, args.encoding, args.reads), sep="\n")


_ACTIONS = {action.__name__[1:]: action for action in (_folder, _lock, _claim, _step, _context, _search, _systems)}


def main(argv: list[str]) -> int:
    end = argv.index("--") if "--" in argv else len(argv)
    args = _parser().parse_args(argv[:end], argparse.Namespace(command=argv[end + 1 :]))
    logging.basicConfig(format="note: %(message)s")
    try:
        _ACTIONS[args.action](args)
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
