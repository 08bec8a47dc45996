"""fairseq's installed programs with our task."""

from pathlib import Path

import pytest
import torch

from ctx_fairseq import Translator
from ctx_preprocessing.errors import InputError
from support.processes import run
from support.programs import NO_DROPOUT, TASK, column, fairseq, ours, parameters, train, training_flags, write_lines

HYDRA = """
# @package _group_
common: {cpu: true}
task: {_name: context_translation, data: "???", context: 2+2, precision: fp32}
model: {_name: ctx_lstm, embed_dim: 16, encoder_hidden_size: 16, decoder_hidden_size: 16}
criterion: {_name: context_cross_entropy}
optimizer: {_name: adam}
lr_scheduler: {_name: fixed}
optimization: {max_update: 2, lr: [0.01]}
dataset: {batch_size: 8, num_workers: 0}
"""
IN_TURN = """
import shlex, sys
from fairseq_cli.train import cli_main
from support import quick_hydra
quick_hydra.install()
for flags in sys.argv[1:]:
    sys.argv[1:] = shlex.split(flags)
    cli_main()
"""


def test_a_mistake_is_shown_without_a_traceback(data, checkpoint):
    done = run(f"fairseq-generate {data} --task context_translation --path {checkpoint('2+1')} --context 3+3", status=1)
    assert "error: --context 3+3 conflicts with the checkpoint" in done.stderr and "Traceback" not in done.stderr


def test_hydra_trains_with_our_task(data):
    Path("small.yaml").write_text(HYDRA.lstrip())
    run(f"fairseq-hydra-train --config-dir . --config-name small task.data={data}")
    translator = Translator.load(next(Path().rglob("checkpoint_last.pt")), max_len_b=3)
    assert str(translator.window) == "2+2" and len(translator.translate(["Ja.", "Nein."])) == 2


def test_interactive_gives_one_output_for_each_line(data, checkpoint):
    line = f"interactive {data} {TASK} --path {checkpoint('2+1')} --precision fp32 --max-len-b 5 --cpu"
    clean = fairseq(line, stdin="Wo ist die Katze?\nSiehst du sie?\nJa.\n")
    untidy = "\ufeffWo ist die Katze?\r\nSiehst du\rsie?\nJa.".encode()
    Path("untidy.de").write_bytes(untidy)
    for printed in (fairseq(f"{line} --input untidy.de"), run(f"fairseq-{line}", stdin=untidy).stdout):
        assert [column(printed, kind) for kind in "SP"] == [column(clean, kind) for kind in "SP"]
    write_lines("film.srt", ["1", "00:00:01,000 --> 00:00:02,000", "Ja."])
    with pytest.raises(InputError, match="film.srt:2: .* subtitle file"):
        fairseq(f"{line} --input film.srt")


def test_two_processes_fine_tune_and_resume_as_one_does_with_twice_the_batches(word_data):
    like = train(word_data, "like", updates=1)
    for lang in ("de", "en"):  # only one batch has a rare word, and the last update of an epoch has one batch
        write_lines(f"few.{lang}", ["Wo ist die Quorzel?", "", *["sie?"] * 9])
    ours(f"prepare -s de -t en --like {like} --train few --valid few --out few-data")
    flags = f"--context 2+2 {NO_DROPOUT} --batch-size 2 --required-batch-size-multiple 1 --optimizer sgd --lr 0.1"
    flags += f" --momentum 0.5 --finetune-from-model {like}"
    two = f"{flags} --distributed-world-size 2 --distributed-backend gloo --ddp-backend legacy_ddp"
    Path("in_turn.py").write_text(IN_TURN)
    done = run(
        "torchrun --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 in_turn.py "
        + " ".join(f"'{training_flags('few-data', 'two', two, updates)}'" for updates in (2, 5))
    )
    assert "two/checkpoint_last.pt (epoch 1 @ 2 updates)" in done.stdout + done.stderr
    alone = parameters(train("few-data", "one", f"{flags} --update-freq 2", 5))
    torch.testing.assert_close(parameters("two/checkpoint_last.pt"), alone, atol=1e-5, rtol=1e-4)
