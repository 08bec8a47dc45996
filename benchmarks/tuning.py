"""Fine-tuning a pretrained T5 under our task, beside a plain transformers loop with the same weights and batches."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from ctx_fairseq.data.checkpoints import identity_of, read_checkpoint
from ctx_fairseq.data.lexicon import PAD
from ctx_fairseq.models.kernels.products import has_native_bf16
from ctx_fairseq.models.pretrained.origin import Origin, quiet, require_transformers

from .processes import measure
from .rounds import in_own_process, print_table, ratios, spread, take_turns
from .systems import OPTIMIZER, System, describe_machine, positive, precisions, set_up_process
from .train import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds train, in .en and .de")
    add("--model", default="google-t5/t5-small", help="a T5 model (default: %(default)s)")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to measure (default: all)")
    add("--rounds", type=positive, default=2, help="in which the systems take turns (default: %(default)s)")
    add("--threads", type=positive, default=2, help="for every system (default: %(default)s)")
    add("--cache", type=Path, default=Path("runs/benchmarks"), help="for data and models (default: %(default)s)")
    add("--bf16", action="store_true", help="also time bf16 on a CPU that has to emulate it")
    parser.set_defaults(gpu=False)


def run(args: argparse.Namespace) -> None:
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


def _system(folder: Path, precision: str, flags: str = "") -> System:
    return System(
        f"ours, {precision} {flags}".strip(),
        f"--user-dir ctx_fairseq --task context_translation --precision {precision} --context 2+2",
        f"--arch ctx_pretrained --finetune-from-model {folder / 'model.pt'} --criterion context_cross_entropy {flags}",
    )


def training(folder: Path, args: argparse.Namespace) -> None:
    """Whole updates on the same batches of 2+2 windows, with the model's own dropout."""
    state, jobs = read_checkpoint(folder / "model.pt"), {}
    languages = argparse.Namespace(source_lang="en", target_lang="de", gpu=False)
    for precision in precisions(args):
        for system in (_system(folder, precision), _system(folder, precision, "--freeze-embeddings")):
            ours = Training(system, folder / "data", languages)
            ours.model.load_state_dict(dict(state["model"]))
            epoch = ours.batches("train", max_tokens=1000)
            samples = ours.samples("train", [epoch[len(epoch) * eighths // 8] for eighths in (1, 4, 7)])
            jobs[system.name] = ours.timer(samples)
    identity, numbering = identity_of(state, folder), Origin.from_json(state["cfg"].model.origin).source
    assert identity is not None
    rows = numbering.rows(len(ours.task.source_dictionary), identity)
    in_bf16 = has_native_bf16(torch.device("cpu"))  # emulated, it would slow the plain loop and flatter ours
    baseline = f"transformers loop, {'bf16 autocast' if in_bf16 else 'fp32'}"
    jobs = {baseline: in_own_process(_plain_loop, samples, rows, in_bf16, args), **jobs}
    print(f"Training: {len(samples)} batches, {sum(sample['ntokens'] for sample in samples):,} target tokens in all.")
    speeds = take_turns(jobs, args.rounds)
    table = [[name, spread(s, "{:,.0f}"), spread(ratios(s, speeds[baseline]), "{:.2f}")] for name, s in speeds.items()]
    print_table([["", "target tokens/s", "x transformers"], *table])


def _plain_loop(samples: list[dict], rows: Tensor, in_bf16: bool, args: argparse.Namespace) -> Callable[[], float]:
    """A job like `Training.timer`'s. ``rows`` turns our ids into the model's own."""
    set_up_process(args)
    with quiet(f"{args.model}: cannot be loaded"):
        model = require_transformers().T5ForConditionalGeneration.from_pretrained(args.model).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def job(samples: list[dict] = samples) -> float:
        start = time.perf_counter()
        for sample in samples:
            source, target = sample["net_input"]["src_tokens"], sample["target"]
            with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
                loss = model(rows[source], source != PAD, labels=rows[target].masked_fill(target == PAD, -100)).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
            optimizer.step()
            optimizer.zero_grad()
        return sum(sample["ntokens"] for sample in samples) / (time.perf_counter() - start)

    job(samples[-1:])
    return job


def memory(folder: Path, args: argparse.Namespace) -> None:
    """The peak of fairseq-train, from loading the model to saving a checkpoint."""
    system = _system(folder, "auto")
    flags = f"{system.task} {system.model} {OPTIMIZER} --max-tokens 1000 --max-update 4 --cpu"
    flags += " --valid-subset train --disable-validation --no-epoch-checkpoints"
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        command = ["fairseq-train", "data", *flags.split(), "--save-dir", scratch]
        peak = measure(command, folder, args.threads).peak_bytes
    print(f"Memory: fairseq-train with --max-tokens 1000 and nothing frozen peaks at {peak / 1e9:.2f} GB.")


PARTS = {part.__name__: part for part in (training, memory)}
