"""A program that never asks for ctx_fairseq, until it opens one of its checkpoints. test_stock_fairseq.py runs it."""

import argparse
import collections
import importlib
import sys
import zipfile

import pytest
import torch

excepthook = sys.excepthook
from fairseq import checkpoint_utils, hub_utils, meters, tasks, utils  # noqa: E402
from fairseq.file_io import PathManager  # noqa: E402
from fairseq.models import BaseFairseqModel  # noqa: E402
from fairseq.trainer import Trainer  # noqa: E402


def fairseq(line):
    program, *_ = sys.argv = line.split()
    importlib.import_module(f"fairseq_cli.{program}").cli_main()


def as_numpy_1_wrote_it(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"cnumpy._core.", b"cnumpy.core."))
    assert "numpy.core.multiarray" in str(zipfile.ZipFile(path).read(next(iter(members))))


def as_fairseq_0_9_wrote_it(path, copy):
    state = torch.load(path)
    kinds = meters.AverageMeter, meters.TimeMeter, meters.StopwatchMeter
    for kind in kinds:
        kind.__module__ = "fairseq.meters"
    state["args"] = argparse.Namespace(**{**vars(state.pop("cfg")["model"]), "arch": "transformer"})
    state["extra_state"] = {"train_meters": collections.OrderedDict((kind.__name__, kind()) for kind in kinds)}
    torch.save(state, copy, _use_new_zipfile_serialization=False)


corpus, transformer, ours_with_code = sys.argv[1:]
assert "context_translation" in tasks.TASK_REGISTRY

fairseq(f"preprocess -s de -t en --trainpref {corpus}/test --validpref {corpus}/valid --destdir data")
fairseq(
    f"train data --task translation {transformer} --optimizer adam --lr 0.01 --batch-size 32 --max-update 2 --cpu"
    ' --num-workers 0 --no-epoch-checkpoints --eval-bleu --eval-bleu-args {"beam":1,"max_len_b":5}'
)
as_numpy_1_wrote_it("checkpoints/checkpoint_last.pt")
as_fairseq_0_9_wrote_it("checkpoints/checkpoint_last.pt", "old.pt")
for name, path in [("new", "checkpoints/checkpoint_last.pt"), ("old", "old.pt")]:
    fairseq(f"generate data --path {path} --gen-subset valid --max-len-b 5 --cpu --results-path {name}")

assert utils.eval_str_list("2**10") == [1024]
assert not [name for name, module in sys.modules.items() if name.startswith("fairseq") and "eval" in vars(module)]
assert sys.excepthook is excepthook and "__new__" not in vars(hub_utils.GeneratorHubInterface)
for function in (PathManager.copy, Trainer.state_dict, Trainer.save_checkpoint, checkpoint_utils.load_checkpoint):
    assert not hasattr(function, "__wrapped__")

with pytest.raises(ValueError, match="is code, not a value"):
    BaseFairseqModel.from_pretrained(".", ours_with_code)
