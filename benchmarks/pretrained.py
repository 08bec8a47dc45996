"""A pretrained T5 under our task, beside transformers and CTranslate2 with the same weights and the same text."""

import argparse
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import sacrebleu

from ctx_fairseq import Translator
from ctx_fairseq.models.pretrained.origin import require_transformers

from .processes import measure
from .rounds import print_table, ratios, spread, take_turns
from .systems import describe_machine, positive, precisions

PROMPT = "translate English to German: "
BEAM, BATCH_SIZE, MAX_LENGTH = 5, 32, 200
Translate = Callable[[list[str]], list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds train and test, in .en and .de")
    add("--model", default="google-t5/t5-small", help="a T5 model (default: %(default)s)")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to measure (default: all)")
    add("--units", type=positive, default=400, help="test units to translate (default: %(default)s)")
    add("--contrastive", metavar="SET", type=Path, help="a contrastive set in JSON Lines, for that part")
    add("--items", type=positive, default=1000, help="of that set to score (default: %(default)s)")
    add("--rounds", type=positive, default=2, help="in which the systems take turns (default: %(default)s)")
    add("--threads", type=positive, default=2, help="for every system (default: %(default)s)")
    add("--cache", type=Path, default=Path("runs/benchmarks"), help="for data and models (default: %(default)s)")
    add("--bf16", action="store_true", help="also time bf16 on a CPU that has to emulate it")
    parser.set_defaults(gpu=False)


def run(args: argparse.Namespace) -> None:
    logging = require_transformers().logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    describe_machine(args)
    folder = (args.cache / "pretrained" / Path(args.model).name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = Path(args.model).resolve() if Path(args.model).exists() else args.model
    if not (folder / "data").exists():
        for command, path in (
            ("ctx-fairseq import -s en -t de --context 2+2 --context-marker none -o model.pt", model),
            ("ctx-fairseq prepare --like model.pt --out data --train", args.corpus.resolve() / "train"),
        ):
            measure([*command.split(), path], folder)
    for part in args.parts:
        print(flush=True)
        PARTS[part](folder, args)


def decoding(folder: Path, args: argparse.Namespace) -> None:
    """Raw text in and out, each unit alone. The peers get their batches sorted by length, as ours are."""
    sides = [(args.corpus / f"test.{lang}").read_text(encoding="utf-8").split("\n") for lang in ("en", "de")]
    pairs = [pair for pair in zip(*sides, strict=True) if pair[0].strip()][: args.units]
    sources, references = map(list, zip(*pairs, strict=True))
    tokenizer, baseline = (
        require_transformers().AutoTokenizer.from_pretrained(args.model),
        "transformers generate, fp32",
    )
    systems: dict[str, Translate] = {baseline: partial(_generate, _transformers_model(args).eval(), tokenizer)}
    if importlib.util.find_spec("ctranslate2"):
        for kind in ("float32", "int8"):
            systems[f"CTranslate2, {kind}"] = partial(_ctranslate2, _converted(folder, kind, args), tokenizer)
    for precision in precisions(args):
        options: dict[str, Any] = {"beam": BEAM, "max_len_b": MAX_LENGTH, "precision": precision, "cpu": True}
        systems[f"ours, {precision}"] = Translator.load(folder / "model.pt", context="1+1", **options).translate
    outputs = {name: translate(sources[:2]) for name, translate in systems.items()}  # also warms them up

    def job(name: str) -> float:
        start = time.perf_counter()
        outputs[name] = systems[name](sources)
        return len(sources) / (time.perf_counter() - start)

    print(f"Decoding: {len(sources)} test units at beam {BEAM}. Median (lowest to highest) of {args.rounds} rounds.")
    speeds = take_turns({name: partial(job, name) for name in systems}, args.rounds)
    rows = [["", "units/s", "x generate", "chrF3"]]
    for name, speed in speeds.items():
        chrf = sacrebleu.corpus_chrf(outputs[name], [references], beta=3).score
        rows.append([name, spread(speed, "{:.1f}"), spread(ratios(speed, speeds[baseline]), "{:.2f}"), f"{chrf:.2f}"])
    print_table(rows)


def _transformers_model(args: argparse.Namespace) -> Any:
    return require_transformers().T5ForConditionalGeneration.from_pretrained(args.model)


def _generate(model: Any, tokenizer: Any, lines: list[str]) -> list[str]:
    sizes = [len(ids) for ids in tokenizer(lines).input_ids]
    order = sorted(range(len(lines)), key=sizes.__getitem__)
    outputs: dict[int, str] = {}
    for start in range(0, len(order), BATCH_SIZE):
        rows = order[start : start + BATCH_SIZE]
        batch = tokenizer([PROMPT + lines[row] for row in rows], padding=True, return_tensors="pt")
        ids = model.generate(**batch, num_beams=BEAM, max_new_tokens=MAX_LENGTH, early_stopping=True)
        outputs.update(zip(rows, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True))
    return [outputs[row] for row in range(len(lines))]


def _converted(folder: Path, kind: str, args: argparse.Namespace) -> Any:
    import ctranslate2

    path = folder / "ctranslate2"
    if not path.exists():
        ctranslate2.converters.TransformersConverter(args.model).convert(str(path))
    return ctranslate2.Translator(str(path), compute_type=kind, intra_threads=args.threads)


def _ctranslate2(translator: Any, tokenizer: Any, lines: list[str]) -> list[str]:
    pieces = [[*tokenizer.tokenize(PROMPT + line), tokenizer.eos_token] for line in lines]
    results = translator.translate_batch(
        pieces, beam_size=BEAM, max_batch_size=BATCH_SIZE, max_decoding_length=MAX_LENGTH
    )
    ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def contrastive(folder: Path, args: argparse.Namespace) -> None:
    """The whole command, with its start."""
    if args.contrastive is None:
        return print("Contrastive scoring: left out, since --contrastive names no set.")
    with open(args.contrastive, "rb") as stream:
        items = list(islice(stream, args.items))
    (folder / "set.jsonl").write_bytes(b"".join(items))
    seconds = measure(["ctx-fairseq", "contrastive", "model.pt", "set.jsonl"], folder, args.threads).seconds
    print(f"Contrastive scoring at 2+2: {len(items):,} items in {seconds:.0f} s, {len(items) / seconds:.1f} a second.")


PARTS = {part.__name__: part for part in (decoding, contrastive)}
