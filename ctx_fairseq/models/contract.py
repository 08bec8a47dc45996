"""The interface between a model and the task, criterion and search, with an adapter for any fairseq model.

Our architectures implement `ModelContract` themselves. Every other model is wrapped in a `StockAdapter`.
Callers get either from `contract_of`. Shapes: B sentences, K hypotheses each, S source and T target tokens, V ids.
"""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Protocol

import torch
from fairseq.models import BaseFairseqModel, FairseqEncoderDecoderModel
from fairseq.models.lstm import LSTMEncoder
from torch import Tensor, nn

from ctx_fairseq.data.batches import Collation
from ctx_preprocessing.errors import InputError

from .arithmetic import Arithmetic
from .kernels import logsumexp
from .objective import Objective, output_loss

NetInput = dict[str, Tensor]  # the arguments of a model's `forward`, as `Collation.net_input` makes them


class Stepper(Protocol):
    """A decoder in the middle of a search. K is 1 at first, and both B and K may change at any `reorder`."""

    def read(self, tokens: Tensor) -> Tensor | None:
        """Before any step, read forced tokens [B,P], which start with ``</s>``. Returns their attention [B,P,S].

        Only a model that `reads_uneven_prefixes` gets rows that end in padding, or are nothing else.
        """

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        """Read tokens [B,K]. Returns the next logits [B,K,V], valid until the next step, and attention [B,K,S]."""

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        """Keep ``sentences`` [B'] (None: all). Hypothesis k of sentence b continues its old hypothesis beams[b,k]."""


class ModelContract(ABC):
    reads_spellings = False  # whether it takes `src_spellings` and `src_spelled`, the letters of unknown words
    always_gives_attention = False
    reads_uneven_prefixes = False  # whether the sentences of a search may be at different positions
    longest_window = math.inf  # source tokens whose translation it can finish, if that has breaks in it

    @abstractmethod
    def set_up(self, precision: str, collation: Collation) -> Collation:
        """Get ready to run under the task with ``--precision``. Returns ``collation`` with the padding it needs."""

    def autocast(self, precision: str) -> AbstractContextManager[Any]:
        """The context in which to run it under ``--precision``."""
        return nullcontext()

    def set_attention_layer(self, layer: int | None) -> None:
        """Choose the decoder layer, counted from 1, whose attention is returned. None is the default layer."""
        raise InputError("--attention-layer is for pretrained models; this model has one attention to show")

    @abstractmethod
    def loss(self, module: nn.Module, net_input: NetInput, objective: Objective) -> tuple[Tensor, Tensor]:
        """What `Objective.loss` returns. ``module`` is the model as the trainer wraps it, and is the one to call."""

    @abstractmethod
    def start_search(self, net_input: NetInput, temperature: float = 1.0) -> Stepper:
        """Encode a batch, and return the decoder before its first step."""

    @abstractmethod
    def score(self, net_input: NetInput, sources: Tensor, target: Tensor, scored: Tensor) -> tuple[Tensor, Any]:
        """The log-probabilities [N] of ``target`` [B,T] where ``scored`` is true, and the attention [B,T,S] or None.

        Targets may share a source: ``sources`` [B] gives each one's row in ``src_tokens``.
        """


def contract_of(model: nn.Module) -> ModelContract:
    """``model`` may be inside fairseq's wrappers for parallel training."""
    bare = next((module for module in model.modules() if isinstance(module, BaseFairseqModel)), model)
    return bare if isinstance(bare, ModelContract) else StockAdapter(bare)


class StockAdapter(ModelContract):
    """Any fairseq encoder-decoder, used as fairseq itself uses it.

    The model gets ``src_tokens`` [B,S], ``src_lengths`` [B] and ``prev_output_tokens`` [B,T], which hold whole windows.
    If it sets ``reads_spellings = True``, it also gets ``src_spellings`` [W,L], the code points of unknown words, and
    ``src_spelled`` [B,S], each token's row among those or -1. A criterion finds in ``sample["target_context"]`` each
    row's number of target tokens before the current unit. The ids of the break and the mask are
    ``task.framing.source.break_id`` and ``.mask_id``.

    The search needs ``reorder_encoder_out``, as fairseq's does. Dumps, alignments and coverage penalties need the
    attention [B,T,S] as the decoder's second result, or under its key ``attn``. ``--segment-embeddings`` needs
    ``encoder.embed_tokens``.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.reads_spellings = getattr(model, "reads_spellings", False)

    def set_up(self, precision: str, collation: Collation) -> Collation:
        if precision == "int8":
            raise InputError("--precision int8 is for ctx_lstm and pretrained models, and this is neither; use fp32")
        if not isinstance(self.model.encoder, LSTMEncoder):
            return collation
        # fairseq's LSTM would move the padding to the right, and its attention would not line up with the source.
        self.model.encoder.left_pad = False
        return replace(collation, left_pad=False)

    def autocast(self, precision: str) -> AbstractContextManager[Any]:
        if precision != "bf16":
            return nullcontext()
        return torch.autocast(next(self.model.parameters()).device.type, torch.bfloat16)

    def loss(self, module: nn.Module, net_input: NetInput, objective: Objective) -> tuple[Tensor, Tensor]:
        return objective.loss(objective.select(self.model.get_normalized_probs(module(**net_input), log_probs=True)))

    def start_search(self, net_input: NetInput, temperature: float = 1.0) -> Stepper:
        self._ask_for_attention()
        return StockStepper(self.model, net_input, temperature)

    def score(self, net_input: NetInput, sources: Tensor, target: Tensor, scored: Tensor) -> tuple[Tensor, Any]:
        self._ask_for_attention()
        encoder = self.model.encoder
        encoded = encoder.reorder_encoder_out(encoder.forward_non_torchscript(net_input), sources)
        output = self.model.decoder(net_input["prev_output_tokens"], encoder_out=encoded)
        log_probs = self.model.get_normalized_probs(output, log_probs=True, sample=None)[scored]
        return log_probs.gather(1, target[scored][:, None])[:, 0].float(), _attention_of(output)

    def _ask_for_attention(self) -> None:
        """Several of fairseq's decoders return none unless ``--print-alignment`` is given."""
        for module in self.model.modules():
            if hasattr(module, "need_attn"):
                module.need_attn = True


class StockStepper:
    """A `Stepper` that drives a model as fairseq's generator would. Its logits are log-probabilities."""

    def __init__(self, model: Any, net_input: NetInput, temperature: float) -> None:
        self.model, self.temperature = model, temperature
        self.encoder_out = model.encoder.forward_non_torchscript(net_input)
        self.history = net_input["src_tokens"].new_empty(len(net_input["src_tokens"]), 1, 0)  # [B,K,steps]
        self.state: dict[str, Any] | None = None
        if "incremental_state" in inspect.signature(model.decoder.forward).parameters:
            self.state = {}

    def read(self, tokens: Tensor) -> Tensor | None:
        steps = [attention for column in tokens.split(1, dim=1) if (attention := self.step(column)[1]) is not None]
        return torch.cat(steps, dim=1) if steps else None

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        self.history = torch.cat([self.history, tokens[..., None]], dim=-1)
        cache = {} if self.state is None else {"incremental_state": self.state}
        output = self.model.decoder(self.history.flatten(0, 1), encoder_out=self.encoder_out, **cache)
        last = output[0][:, -1:] / self.temperature, *output[1:]
        log_probs = self.model.get_normalized_probs(last, log_probs=True, sample=None)[:, -1].float()
        attention = _attention_of(output)
        if attention is not None:
            attention = attention[:, -1].unflatten(0, tokens.shape)
        return log_probs.unflatten(0, tokens.shape), attention

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        count, width, _ = self.history.shape
        if sentences is not None and beams.size(1) != width:
            # fairseq's attention takes an unchanged number of rows to mean that the sentences are the same.
            self.reorder(sentences, torch.arange(width, device=beams.device).expand(len(sentences), -1))
            return self.reorder(None, beams)
        kept = torch.arange(count, device=beams.device) if sentences is None else sentences
        order = (kept[:, None] * width + beams).flatten()
        self.history = self.history[kept[:, None], beams]
        if len(order) != count * width:
            self.encoder_out = self.model.encoder.reorder_encoder_out(self.encoder_out, order)
        if self.state is not None:
            self.model.decoder.reorder_incremental_state_scripting(self.state, order)


def _attention_of(output: Sequence[Any]) -> Tensor | None:
    """A decoder's attention [B,T,S]. fairseq's models return it bare, in a dictionary, or in a list in that."""
    attention = output[1] if len(output) > 1 else None
    if isinstance(attention, dict):
        attention = attention.get("attn")
    if isinstance(attention, list):
        attention = attention[0] if attention else None
    return None if attention is None else attention.float()


_CHUNK = 144  # rows of logits at a time on a CPU: more would leave its caches, and need fresh memory each time


class FastModel(FairseqEncoderDecoderModel, ModelContract):
    """A model with our own arithmetic. Its decoder has `extract_features` and `output_layer`."""

    always_gives_attention = reads_uneven_prefixes = True

    def __init__(self, encoder: Any, decoder: Any, arithmetic: Arithmetic) -> None:
        super().__init__(encoder, decoder)
        self.arithmetic = arithmetic

    @abstractmethod
    def output_operands(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The x, W and b with which the decoder's `output_layer` turns ``features`` into the logits x W.T + b."""

    @abstractmethod
    def stepper(self, source: Any) -> Stepper:
        """The decoder before its first step, given the encoder's result."""

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        objective: Objective | None = None,
        **spellings: Tensor,
    ) -> tuple[Tensor, Any]:
        """Logits [B,T,V] and {"attn": [attention [B,T,S]]}; or, given an objective, what `Objective.loss` returns."""
        encoded = self.encoder(src_tokens, src_lengths, **spellings)
        if objective is None:
            return self.decoder(prev_output_tokens, encoded)
        features = objective.select(self.decoder.extract_features(prev_output_tokens, encoded)[0])
        inputs, weight, bias = self.output_operands(features)
        dtype = self.arithmetic.dtype(weight)
        # The fused loss takes its gradients before fairseq scales the loss, and in fp16 they would underflow.
        if self.arithmetic.plain or dtype == torch.float16:
            return objective.loss(self.decoder.output_layer(features).float().log_softmax(dim=-1))
        return output_loss(inputs, weight, bias, objective, dtype)

    def set_up(self, precision: str, collation: Collation) -> Collation:
        if self.arithmetic.plain and precision in ("bf16", "int8"):
            raise InputError(f"--precision {precision} needs the fast path: leave out --plain-lstm, or use fp32")
        self.arithmetic.precision = precision
        return collation

    def loss(self, module: nn.Module, net_input: NetInput, objective: Objective) -> tuple[Tensor, Tensor]:
        return module(**net_input, objective=objective)

    def start_search(self, net_input: NetInput, temperature: float = 1.0) -> Stepper:
        stepper = self.stepper(self.encoder.forward_non_torchscript(net_input))
        return stepper if temperature == 1 else _Tempered(stepper, temperature)

    def force(self, encoded: Any, sources: Tensor, tokens: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """The decoder's `extract_features` for rows of ``tokens`` [B,T] that have the ``sources`` [B] in ``encoded``.

        If the result has "nodes" [B,T], positions with the same number are alike, and can share their logits.
        """
        return self.decoder.extract_features(tokens, self.encoder.reorder_encoder_out(encoded, sources))

    def score(self, net_input: NetInput, sources: Tensor, target: Tensor, scored: Tensor) -> tuple[Tensor, Any]:
        encoded = self.encoder.forward_non_torchscript(net_input)
        features, extra = self.force(encoded, sources, net_input["prev_output_tokens"])
        features, targets = features[scored], target[scored]
        places = rows = torch.arange(len(targets), device=targets.device)
        if "nodes" in extra:
            distinct, rows = extra["nodes"][scored].unique(return_inverse=True)
            features = features[torch.zeros_like(distinct).scatter_(0, rows, places)]
        log_probs = features.new_empty(len(targets), dtype=torch.float32)
        size = _CHUNK if features.is_cpu else 16 * _CHUNK
        for start in range(0, len(features), size):
            logits = self.decoder.output_layer(features[start : start + size])
            now = places[rows // size == start // size]
            log_probs[now] = logits[rows[now] - start, targets[now]] - logsumexp(logits)[rows[now] - start]
        return log_probs, extra["attn"][0].float()


class _Tempered:
    """A `Stepper` whose logits are divided by a temperature."""

    def __init__(self, stepper: Stepper, temperature: float) -> None:
        self.stepper, self.temperature, self.read, self.reorder = stepper, temperature, stepper.read, stepper.reorder

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        logits, attention = self.stepper.step(tokens)
        return logits.div_(self.temperature), attention
