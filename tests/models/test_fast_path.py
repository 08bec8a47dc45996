"""The fast path against its plain twin, with the compiled kernels and with torch's."""

import pytest
import torch
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch.testing import assert_close

from ctx_fairseq.data.batches import Collation
from ctx_fairseq.models import arithmetic
from ctx_fairseq.models import objective as output
from ctx_fairseq.models.kernels import products
from ctx_fairseq.models.kernels.adam import optimizer_step
from ctx_fairseq.plugin.criterion import ContextCrossEntropy
from ctx_fairseq.plugin.task import ContextTranslationTask
from ctx_preprocessing.errors import InputError
from support.device import DEVICE

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.gpu]
VARIANTS = [
    ("ctx_lstm", {}),
    ("ctx_lstm_small", {}),
    ("ctx_lstm_small", {"no_layer_norm": True, "no_variational_dropout": True, "embeddings": "separate"}),
]


def gradients(model, loss):
    names, parameters = zip(*model.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(loss, parameters), strict=True))


def train_step(model, task, sample):
    torch.manual_seed(1)
    loss, _, log = ContextCrossEntropy(task, label_smoothing=0.1, context_discount=0.3)(model.train(), sample)
    return loss, log["current_loss"], gradients(model, 3 * loss)


def distance(ours, theirs):
    ours, theirs = (torch.cat([part.float().flatten() for part in parts.values()]) for parts in (ours, theirs))
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.mark.parametrize(("arch", "flags"), VARIANTS)
def test_loss_and_gradients_under_the_same_dropout_masks(build, task, sample, monkeypatch, arch, flags):
    monkeypatch.setattr(output, "CPU_CHUNK", 5)
    monkeypatch.setattr(output, "GPU_CHUNK", 5)
    fast, plain = (train_step(build(arch, plain_lstm=plain, **flags), task, sample) for plain in (False, True))
    assert_close(fast, plain, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("side", ["left", "right"])
def test_logits_and_attention_and_their_gradients(build, sample, side):
    inputs = sample["net_input"]
    if side == "left":
        inputs.update({name: inputs[name].flip(1) for name in ("src_tokens", "src_spelled")})

    def run(model):
        torch.manual_seed(1)
        logits, extra = model.train()(**inputs)
        (alpha,) = extra["attn"]
        return logits, alpha, gradients(model, logits.sin().mean() + alpha.square().sum())

    assert_close(run(build("ctx_lstm_small")), run(build("ctx_lstm_small", plain_lstm=True)), atol=1e-4, rtol=1e-4)


def test_validation_gives_the_loss_of_training_without_dropout(build, task, sample):
    model, criterion = build(), ContextCrossEntropy(task)
    with torch.no_grad():
        loss = criterion(model, sample)[0]
    assert loss == criterion(model, sample)[0]


def search(model, sample):
    """Prefixes of uneven lengths, then beams that widen, repeat parents and words, and lose sentences."""
    stepper, generator, results = model.start_search(sample["net_input"]), torch.Generator().manual_seed(0), []
    results.append(stepper.read(torch.tensor([[2, 5, 1], [1, 1, 1], [2, 5, 6], [2, 1, 1]], device=DEVICE)))
    batch, beam = 4, 1
    for sentences, new_beam in ((None, 1), (None, 13), ([0, 2, 3], 13), ([2, 1], 2), (None, 2)):
        tokens = torch.randint(4, 9, (batch, beam), generator=generator).to(DEVICE)
        results.append(stepper.step(tokens))
        batch = len(sentences) if sentences else batch
        parents = torch.randint(beam, (batch, new_beam), generator=generator).to(DEVICE)
        stepper.reorder(sentences and torch.tensor(sentences, device=DEVICE), parents)
        beam = new_beam
    return results


@pytest.mark.parametrize(("arch", "flags"), VARIANTS)
def test_steppers(build, sample, arch, flags):
    fast, plain = (search(build(arch, plain_lstm=plain, **flags), sample) for plain in (False, True))
    assert_close(fast, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("arch", "flags"), VARIANTS)
@torch.no_grad()
def test_targets_with_one_source_and_one_start_share_their_states(build, sample, arch, flags):
    tokens = torch.tensor([[2, 5, 6, 7], [2, 5, 6, 1], [2, 5, 8, 7], [2, 5, 6, 7], [2, 1, 1, 1]], device=DEVICE)
    sources, real, results = torch.tensor([2, 2, 2, 0, 3], device=DEVICE), tokens.ne(1), []
    for plain in (True, False):
        model = build(arch, plain_lstm=plain, **flags)
        features, extra = model.force(model.encoder.forward_non_torchscript(sample["net_input"]), sources, tokens)
        results.append([features[real], extra["attn"][0][real]])
    assert_close(*results, atol=1e-4, rtol=1e-4)
    assert len(extra["nodes"][real].unique()) == 11


def test_stepping_equals_teacher_forcing(build, sample):
    model, inputs = build("ctx_lstm_small"), sample["net_input"]
    stepper, (logits, extra) = model.start_search(inputs), model(**inputs)
    for t, tokens in enumerate(inputs["prev_output_tokens"].T):
        stepped, real = stepper.step(tokens[:, None]), tokens.ne(1)
        forced = logits[real, t], extra["attn"][0][real, t]
        assert_close([part[real, 0] for part in stepped], forced, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("hardware", [False, True])
def test_bf16_rounds_but_stays_close(build, task, sample, monkeypatch, hardware):
    monkeypatch.setattr(products, "has_native_bf16", lambda device: hardware)
    model = build("ctx_lstm_small")
    exact, exact_steps = train_step(model, task, sample), search(model.eval(), sample)
    model.set_up("bf16", Collation())
    rounded, rounded_steps = train_step(model, task, sample), search(model.eval(), sample)
    assert_close(rounded[0], exact[0], rtol=0.01, atol=0)
    assert 1e-4 < distance(rounded[2], exact[2]) < 0.05
    assert 1e-4 < (rounded_steps[-1][0] - exact_steps[-1][0]).abs().max() < 0.1
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}


@pytest.mark.parametrize("flag", ["fp16", "amp"])
def test_fairseqs_half_precision_flags_decide_the_products(build, task, sample, flag):
    model = build("ctx_lstm_small", dropout=0.0, recurrent_dropout=0.0, output_dropout=0.0)
    exact, exact_steps = train_step(model, task, sample), search(model.eval(), sample)
    if flag == "fp16":
        model.half()
    with torch.autocast(DEVICE, torch.float16, enabled=flag == "amp"):
        assert model.arithmetic.dtype(model.decoder.output_bias) == torch.float16
        loss = ContextCrossEntropy(task, label_smoothing=0.1, context_discount=0.3)(model, sample)[0]
        steps = search(model, sample)
    assert 1e-5 < distance(gradients(model, 3 * loss), exact[2]) < 0.02
    assert_close(steps, exact_steps, atol=0.05, rtol=0)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_follows_the_hardware(monkeypatch, native, dtype):
    monkeypatch.setattr(arithmetic, "has_native_bf16", lambda device: native)
    assert arithmetic.Arithmetic().dtype(torch.zeros(1)) == dtype
    assert arithmetic.Arithmetic(precision="fp32").dtype(torch.zeros(1)) == torch.float32


def test_bad_precisions_are_named(build):
    with pytest.raises(InputError, match="--precision int4: must be auto or fp32 or bf16"):
        ContextTranslationTask.for_checkpoints(precision="int4")
    with pytest.raises(InputError, match="leave out --plain-lstm"):
        build(plain_lstm=True).set_up("bf16", Collation())


def test_the_fused_optimizer_is_fairseqs_adam():
    def run(step):
        torch.manual_seed(0)
        parameters = [torch.nn.Parameter(torch.randn(shape, device=DEVICE)) for shape in ((3, 7), (40000,), (), (2,))]
        config = FairseqAdamConfig(adam_betas="(0.9, 0.98)", weight_decay=0.1, tpu=False, lr=[0.01])
        optimizer = FairseqAdam(config, parameters)
        for _ in range(3):
            for parameter in parameters[:-1]:
                parameter.grad = torch.randn_like(parameter)
            step(optimizer)
        return parameters, optimizer.state_dict()["state"]

    assert_close(run(optimizer_step), run(FairseqAdam.step))
