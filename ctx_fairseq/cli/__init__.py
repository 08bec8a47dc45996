"""The ``ctx-fairseq`` program. Each command has ``add_NAME_arguments(parser)`` and ``run_NAME(args)``."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from ctx_fairseq import __version__
from ctx_fairseq.compat import collector_paused, import_user_plugin
from ctx_preprocessing.errors import failure_message

COMMANDS = {  # each with its module and its help
    "demo": ("experiments", "train and compare the paper's four systems on synthetic dialogues"),
    "run": ("experiments", "run an experiment, from raw text to a report"),
    "prepare": ("folders", "turn a raw parallel corpus into a data folder"),
    "index": ("folders", "add document boundaries to a fairseq-preprocess folder"),
    "windows": ("folders", "print the source and target windows of a split"),
    "focus": ("context_use", "mark the training units that need context"),
    "translate": ("translate", "translate raw text or a subtitle file"),
    "import": ("models", "make a checkpoint of a Hugging Face model, or of one that fairseq's own task trained"),
    "export": ("models", "write an imported model as a folder that transformers loads"),
    "average": ("models", "average the parameters of checkpoints"),
    "audit": ("audit", "find out whether any translator uses its context, and whether that reaches its output"),
    "evaluate": ("tables", "compare systems' outputs: one table of quality and discourse, and a verdict"),
    "analyze": ("tables", "measure where attention goes, from a dump"),
    "heatmap": ("heatmap", "draw attention matrices from a dump"),
    "cxmi": ("context_use", "measure how much a model gains from true context"),
    "contrastive": ("context_use", "score a model on a contrastive test set"),
    "report": ("report", "write one HTML file with tables, plots and an explorer"),
}
WRITE_FILES = COMMANDS.keys() - {"demo", "run", "prepare", "index", "windows", "focus", "audit"}  # not folders
LOAD_MODELS = ("translate", "import", "export", "average", "cxmi", "contrastive", "focus", "prepare", "audit")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Only that command's module is imported."""
    if argv is None:  # we are the program. Python would take half a second to collect torch's objects as it exits
        atexit.register(gc.freeze)
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(prog="ctx-fairseq", description="Machine translation with context, on fairseq.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, (_, text) in COMMANDS.items()}
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)  # prints the help, the version or a usage error, and exits
    with collector_paused():
        module = importlib.import_module(f"{__name__}.{COMMANDS[argv[0]][0]}")
    getattr(module, f"add_{argv[0]}_arguments")(parsers[argv[0]])
    argv = module.join_values(argv) if argv[0] == "run" else argv
    if argv[0] in WRITE_FILES:
        text = "replace an existing file even if this command did not write it"
        parsers[argv[0]].add_argument("--overwrite", action="store_true", help=text)
    if argv[0] in LOAD_MODELS:
        text = "the fairseq plugin that defines the checkpoint's architecture, as in fairseq-train"
        parsers[argv[0]].add_argument("--user-dir", metavar="DIR", help=text)
    args = parsers[argv[0]].parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))

    if isinstance(sys.stdout, io.TextIOWrapper):  # UTF-8 like every output file, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    logging.basicConfig(format=f"ctx-fairseq {argv[0]}: %(message)s", level=logging.WARNING)
    try:
        if argv[0] in LOAD_MODELS and args.user_dir:
            import_user_plugin(args.user_dir)
        getattr(module, f"run_{argv[0]}")(args)
        sys.stdout.flush()
    except BrokenPipeError:
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if (message := failure_message(error)) is None:
            raise
        print(f"ctx-fairseq {argv[0]}: error: {message}", file=sys.stderr)
        return 1
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # a closed pipe or a full disk, of which Python would complain again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
