"""What the training and decoding benchmarks share: the prepared corpus, and the systems as fairseq's flags."""

import argparse
import os
import platform
import re
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import torch

import ctx_fairseq
from ctx_fairseq.data.preparation import prepare
from ctx_fairseq.models.kernels import native
from ctx_fairseq.models.kernels.products import has_native_bf16
from ctx_fairseq.models.lstm.config import ContextLSTMConfig
from ctx_preprocessing.errors import InputError

SIZES = ContextLSTMConfig()
MIN_COUNT = 10  # rarer source pieces stay out of the dictionary, so that character backoff has work to do
OPTIMIZER = "--optimizer adam --lr 0.002 --clip-norm 5"


class System(NamedTuple):
    name: str
    task: str  # flags for training and decoding
    model: str  # flags for training


FAIRSEQ = System(
    "fairseq lstm, fp32",
    "--task translation",
    f"--arch lstm --criterion cross_entropy --encoder-bidirectional --share-decoder-input-output-embed"
    f" --encoder-embed-dim {SIZES.embed_dim} --encoder-hidden-size {SIZES.encoder_hidden_size}"
    f" --decoder-embed-dim {SIZES.embed_dim} --decoder-hidden-size {SIZES.decoder_hidden_size}"
    f" --decoder-out-embed-dim {SIZES.embed_dim} --dropout {SIZES.dropout}",
)


def ours(precision: str, arch: str = "ctx_lstm") -> System:
    return System(
        f"{arch}, {precision}",
        f"--user-dir ctx_fairseq --task context_translation --precision {precision}",
        f"--arch {arch} --criterion context_cross_entropy --context 1+1",
    )


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds train, valid and test as raw text")
    add("-s", "--source-lang", default="de")
    add("-t", "--target-lang", default="en")
    add("--cache", type=Path, default=Path("runs/benchmarks"), help="for data and models (default: %(default)s)")
    add("--bpe-merges", type=positive, default=8000, help="for each language (default: %(default)s)")
    add("--threads", type=positive, default=2, help="for every system (default: %(default)s)")
    parser.set_defaults(gpu=False)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--repeats", type=positive, default=5, help="rounds in which the systems take turns (default: %(default)s)")
    add("--bf16", action="store_true", help="also time bf16 on a CPU that has to emulate it")
    add = parser.add_mutually_exclusive_group().add_argument  # Marian runs on the CPU
    add("--gpu", action="store_true", help="run on the first GPU, where fairseq's encoder uses cuDNN")
    add("--marian", action="store_true", help="also time Marian; needs the extra `marian`")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def device(args: argparse.Namespace) -> torch.device:
    return torch.device("cuda" if args.gpu else "cpu")


def shared_flags(args: argparse.Namespace) -> str:
    """fairseq's flags for the device and the languages."""
    return f"{'--distributed-world-size 1' if args.gpu else '--cpu'} -s {args.source_lang} -t {args.target_lang}"


def clock() -> float:
    """The time in seconds, once any GPU has finished the work that it was given."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def precisions(args: argparse.Namespace) -> list[str]:
    return ["fp32", "bf16"] if args.bf16 or has_native_bf16(device(args)) else ["fp32"]


def set_up_process(args: argparse.Namespace) -> None:
    """Give this process the settings that all systems share."""
    ctx_fairseq.register()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    torch.backends.cudnn.allow_tf32 = False  # so that fp32 is fp32 for every system


def describe_machine(args: argparse.Namespace) -> None:
    """Set up this process, and print what the timings depend on."""
    set_up_process(args)
    if args.gpu:
        if not torch.cuda.is_available():
            raise InputError("--gpu: torch finds none")
        print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, on this host:")
    print(
        f"{_processor()}, {torch.backends.cpu.get_cpu_capability()}, threads: {args.threads}, torch {torch.__version__}"
        f", kernels: {'compiled' if native.library else 'torch'}"
        f", bf16: {'native' if has_native_bf16(torch.device('cpu')) else 'emulated'}",
        flush=True,
    )


def set_up(args: argparse.Namespace) -> Path:
    """Describe the machine, and return the data folder, which is prepared if need be."""
    describe_machine(args)
    data = args.cache / f"{args.source_lang}-{args.target_lang}-{args.bpe_merges}" / "data"
    data.parent.mkdir(parents=True, exist_ok=True)
    corpora = {split: args.corpus / split for split in ("train", "valid")}
    options = {"bpe_merges": args.bpe_merges, "min_count": MIN_COUNT, "workers": args.threads, "progress": True}
    prepare(data, args.source_lang, args.target_lang, **corpora, **options)
    return data


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", info.read_text()) if info.exists() else []
    return names[0] if names else platform.machine()
