"""``python -m benchmarks NAME``. Each benchmark is a module with ``add_arguments(parser)`` and ``run(args)``."""

import argparse
import importlib
import logging
import subprocess
import sys
from types import ModuleType

from ctx_preprocessing.errors import InputError

BENCHMARKS = {
    "train": "tokens per second beside fairseq's lstm and Marian, and the limit set by the matrix products",
    "decode": "beam search beside the same peers, and the cost of the penalties and the attention dump",
    "prepare": "prepare beside the usual tools, and on ten times the text",
    "startup": "from launch to the first batch on a large corpus",
    "launch": "three lines through translate, as a whole process, beside importing torch",
    "recipe": "a whole `run`, beside its training and searching alone",
    "audit": "a whole `audit`, beside its translating alone",
    "documents": "reading and translating long documents",
    "films": "ctx_lstm with its own target context, beside the same model without context",
    "analysis": "analyze on a large dump, and the report's opening time",
    "scale": "evaluate on 50,000 lines, beside sacrebleu's own command",
    "pretrained": "T5 beside CTranslate2, in fp32 and int8: lines, whole films, pronouns and contrastive scoring",
    "tuning": "fine-tuning t5-small beside a plain transformers loop, and its memory",
}
CHECKS = {
    "lines": "whether splitting, shielding and checking slow down the translation of ordinary lines",
    "precision": "whether bf16 training reaches the validation loss of fp32",
    "kills": "whether prepare, training and decoding survive being killed at random moments",
}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure ctx_fairseq beside its peers.")
    commands = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    texts = {**BENCHMARKS, "all": "each of the above in turn, with those of the flags that it knows", **CHECKS}
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, text in texts.items()}
    if not argv or argv[0] not in parsers:
        parser.parse_args(argv)  # prints the help or a usage error, and exits
    name, *flags = argv
    logging.disable(logging.INFO)
    if name == "all":
        return _run_all(parsers, flags)
    module = _load(name, parsers[name])
    try:
        module.run(parsers[name].parse_args(flags))
    except (InputError, OSError) as error:
        print(f"{parser.prog} {name}: error: {error}", file=sys.stderr)
        return 1
    return 0


def _load(name: str, parser: argparse.ArgumentParser) -> ModuleType:
    parser.allow_abbrev = False
    module = importlib.import_module(f"{__package__}.{name}")
    module.add_arguments(parser)
    return module


def _run_all(parsers: dict[str, argparse.ArgumentParser], flags: list[str]) -> int:
    """Each benchmark gets a process of its own, so that none inherits another's memory or threads."""
    if {"-h", "--help"} & set(flags):
        parsers["all"].parse_args(["--help"])
    groups: list[list[str]] = []  # a flag with its values
    for word in flags:
        if word.startswith("-") or not groups:
            groups.append([])
        groups[-1].append(word)
    known = {}
    for name in BENCHMARKS:
        _load(name, parsers[name])
        unknown = parsers[name].parse_known_args(flags)[1]
        known[name] = [group for group in groups if group[0] not in unknown]
    for group in groups:
        if not any(group in accepted for accepted in known.values()):
            parsers["all"].error(f"no benchmark knows {' '.join(group)}")
    failed = False
    for name, accepted in known.items():
        print(f"\n== {name} ==", flush=True)
        failed |= subprocess.call([sys.executable, "-m", "benchmarks", name, *sum(accepted, [])]) != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
