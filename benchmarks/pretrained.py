"""A pretrained T5 under our task, beside CTranslate2 and transformers with the same weights and the same text."""

import argparse
import importlib.util
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, chain, product
from pathlib import Path
from typing import Any

import sacrebleu

from ctx_fairseq import Translator, import_model
from ctx_fairseq.data.windows import UnitList
from ctx_fairseq.models.pretrained.origin import require_transformers
from ctx_fairseq.search.codec import Codec
from ctx_fairseq.search.passage import Passage

from .films import BEAM, add_film_arguments, joined, own_context, read_films, seconds
from .processes import measure
from .rounds import print_table, ratios, spread, take_turns
from .systems import describe_machine, positive, precisions

PROMPT = "translate English to German: "
BATCH_SIZE, MAX_LENGTH = 32, 200
HAS_CTRANSLATE2 = importlib.util.find_spec("ctranslate2") is not None
Translate = Callable[[list[str]], list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds the split, in .en and .de")
    add_film_arguments(parser)
    add("--model", default="google-t5/t5-small", help="a T5 model (default: %(default)s)")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to measure (default: all)")
    add("--units", type=positive, default=400, help="to translate in `decoding` and `prefix` (default: %(default)s)")
    add("--all-peers", action="store_true", help="also time transformers' generate and CTranslate2 in fp32")
    add("--contrastive", metavar="SET", type=Path, help="ContraPro in JSON Lines, for `pronouns` and `contrastive`")
    add("--items", type=positive, default=1000, help="of that set to use (default: %(default)s)")
    add("--threads", type=positive, default=2, help="for every system (default: %(default)s)")
    add("--cache", type=Path, default=Path("runs/benchmarks"), help="for data and models (default: %(default)s)")
    add("--bf16", action="store_true", help="also time bf16 on a CPU that has to emulate it")
    parser.set_defaults(gpu=False)


def run(args: argparse.Namespace) -> None:
    logging = require_transformers().logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    describe_machine(args)
    model = Model(args, (args.cache / "pretrained" / Path(args.model).name).resolve())
    model.folder.mkdir(parents=True, exist_ok=True)
    if not model.checkpoint.exists():
        import_model(args.model, model.checkpoint, "en", "de", context="2+2")
    for part in args.parts:
        print(f"\n{args.model}, {part}", flush=True)
        if args.contrastive is None and part in ("pronouns", "contrastive"):
            print("Left out, since --contrastive names no set.")
        else:
            PARTS[part](model, args)


@dataclass
class Model:
    """One model, as each system runs it."""

    args: argparse.Namespace
    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder / "model.pt"

    @cached_property
    def tokenizer(self) -> Any:
        return require_transformers().AutoTokenizer.from_pretrained(self.args.model)

    def ours(self, precision: str, **options: Any) -> Translator:
        return Translator.load(self.checkpoint, cpu=True, precision=precision, beam=BEAM, **options)

    def ctranslate2(self, kind: str) -> Callable[..., list[list[str]]]:
        """From lines, and perhaps the pieces that each output must start with, to the pieces of the outputs."""
        import ctranslate2

        path = self.folder / "ctranslate2"
        if not path.exists():
            ctranslate2.converters.TransformersConverter(self.args.model).convert(str(path))
        translator = ctranslate2.Translator(str(path), compute_type=kind, intra_threads=self.args.threads)

        def translate(lines: list[str], prefixes: list[list[str]] | None = None) -> list[list[str]]:
            pieces = [[*self.tokenizer.tokenize(PROMPT + line), self.tokenizer.eos_token] for line in lines]
            options = {"beam_size": BEAM, "max_batch_size": BATCH_SIZE, "max_decoding_length": MAX_LENGTH}
            options["min_decoding_length"] = 1 + min(map(len, prefixes or [[]]))  # it counts the prefix
            return [result.hypotheses[0] for result in translator.translate_batch(pieces, prefixes, **options)]

        return translate

    def text(self, outputs: list[list[str]]) -> list[str]:
        ids = list(map(self.tokenizer.convert_tokens_to_ids, outputs))
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)

    def generate(self, model: Any, lines: list[str]) -> list[str]:
        sizes = [len(ids) for ids in self.tokenizer(lines).input_ids]
        order = sorted(range(len(lines)), key=sizes.__getitem__)
        outputs: dict[int, str] = {}
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            batch = self.tokenizer([PROMPT + lines[row] for row in rows], padding=True, return_tensors="pt")
            ids = model.generate(**batch, num_beams=BEAM, max_new_tokens=MAX_LENGTH, early_stopping=True)
            outputs.update(zip(rows, self.tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True))
        return [outputs[row] for row in range(len(lines))]


def decoding(model: Model, args: argparse.Namespace) -> None:
    """Raw text in and out, each line alone and as it is. Each round has other lines, from all over the split."""
    sides = (list(chain.from_iterable(read_films(args, language))) for language in ("en", "de"))
    sources, references = (_sample(lines, args.units) for lines in sides)
    systems: dict[str, Translate] = {}
    for kind in ["int8", *["float32"] * args.all_peers] * HAS_CTRANSLATE2:
        systems[f"CTranslate2, {kind}"] = partial(lambda peer, lines: model.text(peer(lines)), model.ctranslate2(kind))
    for precision in (*precisions(args), "int8"):
        systems[f"ours, {precision}"] = partial(model.ours(precision, context="1+1").translate, plain=True)
    if args.all_peers:
        plain = require_transformers().T5ForConditionalGeneration.from_pretrained(args.model).eval()
        systems["transformers generate, fp32"] = partial(model.generate, plain)
    rounds = range(args.rounds)
    texts = [sources[start :: args.rounds] for start in rounds]
    print(f"{len(sources)} lines at beam {BEAM}. Median (lowest to highest) of {args.rounds} rounds.")
    _compare(systems, texts, [line for start in rounds for line in references[start :: args.rounds]])


def prefix(model: Model, args: argparse.Namespace) -> None:
    """2+2 with own context on the start of each film.

    CTranslate2 has one minimal length for a whole batch. So it is kept from ending right after the prefix only if it
    gets one line at a time, and loses lines if it gets the next line of all the films at once.
    """
    if not HAS_CTRANSLATE2:
        return print("Left out, since CTranslate2 is not installed.")
    films, references = (read_films(args, language) for language in ("en", "de"))
    length, peer = min(max(args.units // len(films), 1), *map(len, films)), model.ctranslate2("int8")

    def in_turn(together: int, lines: list[str]) -> list[str]:
        outputs: list[list[str]] = [[] for _ in lines]
        for place, film in product(range(length), range(0, len(films), together)):
            if rows := range(place, len(lines), length + 1)[film : film + together]:
                prefixes = [outputs[row - 1] for row in rows]  # before a film's first line is a blank one
                found = peer([f"{lines[row - 1]} {lines[row]}".strip() for row in rows], prefixes)
                for row, before, whole in zip(rows, prefixes, found, strict=True):
                    outputs[row] = whole[len(before) :]
        return model.text(outputs)

    systems: dict[str, Translate] = {
        "CTranslate2, int8": partial(in_turn, 1),
        "CTranslate2, films in a batch": partial(in_turn, len(films)),
        "ours, int8": partial(model.ours("int8", target_context="own").translate, plain=True),
    }
    lines, wanted = (joined([film[:length] for film in side]) for side in (films, references))
    print(f"2+2 with own context: the first {length} lines of {len(films)} films, at beam {BEAM}.")
    _compare(systems, [lines] * args.rounds, wanted * args.rounds)


def _compare(systems: dict[str, Translate], texts: list[list[str]], references: list[str]) -> None:
    """Time the systems on one of ``texts`` in each round, against the first system."""
    outputs: dict[str, list[str]] = {name: [] for name in systems}
    turns = {name: iter(texts) for name in systems}

    def job(name: str) -> float:
        lines = next(turns[name])
        return sum(map(bool, lines)) / seconds(lambda: outputs[name].extend(systems[name](lines)))

    for translate in systems.values():
        translate(["Hello.", ""])
    speeds, first = take_turns({name: partial(job, name) for name in systems}, len(texts)), next(iter(systems))
    rows = [["", "lines/s", f"x {first}", "chrF3"]]
    for name, speed in speeds.items():
        chrf = sacrebleu.corpus_chrf(outputs[name], [references], beta=3).score
        rows.append([name, spread(speed, "{:.1f}"), spread(ratios(speed, speeds[first]), "{:.2f}"), f"{chrf:.2f}"])
    print_table(rows)


def films(model: Model, args: argparse.Namespace) -> None:
    own_context(model.checkpoint, read_films(args, "en")[: args.films], "int8", args)


def pronouns(model: Model, args: argparse.Namespace) -> None:
    """Whether the model's own translation of an item, after the reference's context, has the right pronoun."""
    items = list(map(json.loads, _items(args)))
    right = {}
    for precision in ("fp32", "int8"):
        translator = model.ours(precision, target_context="reference")
        searcher = translator.searcher
        source, target = Codec.pair(translator.task.lexicon, searcher.framing)
        lines = joined([item["source"] for item in items])
        references = joined([[*item["target_context"], ""] for item in items])
        passage = Passage.of(searcher.framing, [source.encode(line, "an item") for line in lines])
        passage.references = UnitList([target.encode(line, "an item") for line in references])
        outputs = passage.translate(
            searcher, [end - 2 for end in accumulate(len(item["source"]) + 1 for item in items)]
        )
        texts = [target.decode(best.ids) for best, *_ in outputs]
        right[precision] = [
            item["groups"]["category"].removeprefix("it:") in re.findall(r"\w+", text.lower())
            for item, text in zip(items, texts, strict=True)
        ]
        share = sum(right[precision]) / len(items)
        chrf = sacrebleu.corpus_chrf(texts, [[item["candidates"][0] for item in items]], beta=3).score
        print(f"{precision}: {share:.2%} of {len(items):,} items at 2+2, and {chrf:.2f} chrF3", flush=True)
    changes = list(zip(right["fp32"], right["int8"], strict=True))
    print(f"int8 gains {changes.count((False, True))} items and loses {changes.count((True, False))}.")


def contrastive(model: Model, args: argparse.Namespace) -> None:
    """The whole command, with its start."""
    items = _items(args)
    (model.folder / "set.jsonl").write_bytes(b"".join(items))
    taken = measure(["ctx-fairseq", "contrastive", "model.pt", "set.jsonl"], model.folder, args.threads).seconds
    print(f"Contrastive scoring at 2+2: {len(items):,} items in {taken:.0f} s, {len(items) / taken:.1f} a second.")


def _items(args: argparse.Namespace) -> list[bytes]:
    return _sample(args.contrastive.read_bytes().splitlines(keepends=True), args.items)


def _sample(rows: list[Any], size: int) -> list[Any]:
    """Evenly spaced rows, since a set may be sorted."""
    return rows[:: max(len(rows) // size, 1)][:size]


PARTS = {part.__name__: part for part in (decoding, films, prefix, pronouns, contrastive)}
