"""``--arch ctx_pretrained``: transformers' encoder and decoder, behind fairseq's interface and with our ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqDecoder, register_model
from torch import Tensor, nn

from ctx_fairseq.compat.flags import flag
from ctx_fairseq.data.checkpoints import read_checkpoint, starting_point
from ctx_fairseq.data.lexicon import BOS, EOS, PAD, Lexicon
from ctx_fairseq.data.windows import Window
from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.contract import FastModel
from ctx_fairseq.models.kernels.int8 import refine
from ctx_preprocessing.errors import InputError

from .encoder import Encoder, Encoding
from .fast import FastStepper, Tree, force
from .languages import require_pair
from .layers import PackedLinear, checked_attention_layer, use_fast_layers
from .origin import CLOSED, NO_ROW, TABLES, Origin, empty_model, new_rows
from .t5 import ACTIVATIONS, T5
from .tuning import Tokens, run_stack, tunes_fast


@dataclass
class PretrainedConfig(FairseqDataclass):
    """Checkpoints store these fields, so none may be renamed or removed."""

    freeze_embeddings: bool = flag(False, "train neither the embeddings nor the output layer")
    dropout: Optional[float] = flag(None, "dropout, in place of the pretrained model's own rate")  # noqa: UP045
    attention_layer: Optional[int] = flag(None, "the decoder layer, from 1, whose attention is shown")  # noqa: UP045
    origin: str = flag("", "describes the imported model; it is read from the checkpoint, so leave it out")


class Decoder(FairseqDecoder):
    closed: Tensor
    attention_layer: int

    def __init__(self, stack: Any, output: PackedLinear, origin: Origin, dictionary: Dictionary, rows: Tensor) -> None:
        """An id without one of ``rows`` in transformers' model is closed: it takes no part in the softmax."""
        super().__init__(dictionary)
        self.stack, self.output_projection = stack, output
        self.start, self.limit = origin.decoder_start, origin.position_limits()[1]
        self.scale = stack.config.d_model**-0.5 if getattr(stack.config, "scale_decoder_outputs", False) else 1.0
        is_closed = rows == NO_ROW
        is_closed[PAD] |= not origin.writes_pad
        self.register_buffer("closed", is_closed * CLOSED, persistent=False)

    def extract_features(self, prev_output_tokens: Tensor, encoder_out: Encoding) -> tuple[Tensor, dict[str, Any]]:
        """The final states [B,T,D] and {"attn": [attention [B,T,S]]}. Each row starts with ``</s>``."""
        start = prev_output_tokens.new_tensor(self.start).expand(len(prev_output_tokens), -1)
        tokens, own = torch.cat([start, prev_output_tokens[:, 1:]], dim=1), slice(len(self.start) - 1, None)
        if self.training or torch.is_grad_enabled() or self.output_projection.arithmetic.plain:
            (states, attention), shared = self._differentiable_forward(tokens, encoder_out), {}
        else:
            states, attention, nodes = force(self.tree(encoder_out), tokens, encoder_out)
            shared = {"nodes": nodes[:, own]}  # equal where the states are, so that scoring can share their logits
        return states[:, own], {"attn": [encoder_out.aligned(attention[:, own])], **shared}

    def _differentiable_forward(self, tokens: Tensor, source: Encoding) -> tuple[Tensor, Tensor]:
        memory, in_source = source.states.index_select(0, source.sentences), source.real[source.sentences]
        if tunes_fast(self.stack, self.output_projection.arithmetic):
            real = tokens.ne(PAD)
            real[:, 0] = True  # T5 starts with <pad>
            states, attention = run_stack(
                self.stack, Tokens(self.stack.embed_tokens(tokens), real), Tokens(memory, in_source)
            )
            return states, attention[self.attention_layer - 1].mean(dim=1)
        output = self.stack(
            input_ids=tokens,
            encoder_hidden_states=memory,
            encoder_attention_mask=in_source,
            use_cache=False,
            output_attentions=True,
        )
        return output.last_hidden_state, output.cross_attentions[self.attention_layer - 1].mean(dim=1)

    def tree(self, source: Encoding) -> Tree:
        return Tree(self.stack, self.attention_layer, source)

    def output_bias(self) -> Tensor:
        assert self.output_projection.bias is not None
        return self.closed + self.output_projection.bias

    def output_layer(self, features: Tensor, out: Tensor | None = None) -> Tensor:
        layer, x, bias = self.output_projection, features * self.scale, self.output_bias()
        logits = layer.affine(x, bias, out)
        if layer.arithmetic.inference_dtype(layer.weight) == torch.int8:
            refine(logits, x, layer.weight, bias)
        return logits

    def max_positions(self) -> int:
        return self.limit


@register_model("ctx_pretrained", dataclass=PretrainedConfig)
class PretrainedModel(FastModel):
    encoder: Encoder
    decoder: Decoder
    origin: Origin
    updates = 0  # of training, since the import

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "PretrainedModel":
        """The parameters are left for a checkpoint to fill."""
        if not hasattr(task, "identity"):
            raise InputError("--arch ctx_pretrained needs --task context_translation")
        check_window(task.identity.window)
        if not cfg.origin:
            _inherit_origin(cfg, task.root)
        origin, arithmetic = Origin.from_json(cfg.origin), Arithmetic()
        source, target = task.source_dictionary, task.target_dictionary
        config = _our_config(origin, len(source), len(target), cfg.dropout)
        is_ours = config["model_type"] == "t5" and config["dense_act_fn"] in ACTIVATIONS
        model: Any = T5(config) if is_ours else empty_model(config)
        use_fast_layers(model, arithmetic)

        table = model.get_decoder().embed_tokens.weight
        bias = nn.Parameter(torch.zeros(len(target)), requires_grad=False)  # fixed in transformers too
        output = PackedLinear(table if origin.ties_output else model.lm_head.weight, bias, arithmetic)
        encoder = Encoder(model.get_encoder(), origin, source, arithmetic)
        decoder = Decoder(model.get_decoder(), output, origin, target, origin.target.rows(len(target), task.identity))
        if origin.shares_embeddings:
            encoder.embed_tokens.weight = table
        for weight in (encoder.embed_tokens.weight, table, output.weight):
            weight.requires_grad = not cfg.freeze_embeddings
        if output.weight.requires_grad and not origin.writes_pad:
            output.weight.register_hook(_spare_pad)

        built = cls(encoder, decoder, arithmetic)
        built.origin = origin
        if config["model_type"] == "t5":
            # Its pretraining targets, in which it met our break token, end after 114 tokens. So do its target windows,
            # even in the middle of a word. A translation may have half as many tokens again as its source.
            built.longest_window = 75
        built.register_buffer("tokenizer_files", torch.zeros(origin.tokenizer_bytes, dtype=torch.uint8))
        built.set_attention_layer(cfg.attention_layer)
        return built

    def set_num_updates(self, num_updates: int) -> None:
        """fairseq calls this at each update, and when it loads a checkpoint."""
        self.updates = num_updates

    def set_attention_layer(self, layer: int | None) -> None:
        self.decoder.attention_layer = checked_attention_layer(layer, self.decoder.stack.config)

    def output_operands(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return features * self.decoder.scale, self.decoder.output_projection.weight, self.decoder.output_bias()

    @torch.no_grad()
    def stepper(self, source: Encoding) -> FastStepper:
        return FastStepper(self.decoder.tree(source), source, self.decoder.start, self.decoder.output_layer)

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """Draw rows for the markers that a checkpoint lacks. The task would make them all zero, and so all alike."""
        wanted = self.state_dict()
        for key in TABLES:
            table = state_dict.get(key)
            if table is not None and len(table) < len(wanted[key]):
                state_dict[key] = torch.cat([table, new_rows(table, len(wanted[key]) - len(table), seed=1)])


def refuse_unknown_pair(models: Iterable[Any], lexicon: Lexicon) -> None:
    """Refuse to translate with an imported model that does not know its pair and has not been fine-tuned."""
    for model in models:
        if isinstance(model, PretrainedModel) and not model.updates:
            require_pair(model.origin.config, lexicon.source_lang, lexicon.target_lang, lexicon.prompt)


def check_window(window: Window) -> None:
    if window.marker == "prefix":
        raise InputError("--context-marker prefix would double a pretrained model's vocabulary; choose break or none")


def _spare_pad(gradient: Tensor) -> Tensor:
    """Label smoothing pulls on closed rows too, and Marian's decoder must go on starting from a row of zeros."""
    return gradient.index_fill(0, torch.tensor(PAD, device=gradient.device), 0)


def _our_config(origin: Origin, source_ids: int, target_ids: int, dropout: float | None) -> dict[str, Any]:
    """transformers' configuration for our ids. Dropping whole layers is off: parallel training needs every gradient."""
    changes: dict[str, float] = {"vocab_size": source_ids, "decoder_vocab_size": target_ids}
    changes |= {"bos_token_id": BOS, "pad_token_id": PAD, "eos_token_id": EOS, "decoder_start_token_id": EOS}
    changes |= {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}
    if dropout is not None:
        if not 0 <= dropout < 1:
            raise InputError(f"--dropout {dropout}: must be at least 0 and below 1")
        changes |= {"dropout": dropout, "dropout_rate": dropout}
    return {key: changes.get(key, value) for key, value in origin.config.items()}


def _inherit_origin(cfg: Any, root: Any) -> None:
    """Take the architecture from the checkpoint that training starts from, and have new checkpoints store it too."""
    path = starting_point(root.checkpoint)[0]
    if path is None:
        raise InputError("--arch ctx_pretrained needs --finetune-from-model, with a checkpoint from ctx-fairseq import")
    earlier = read_checkpoint(path)["cfg"].model
    if not getattr(earlier, "origin", None):
        raise InputError(f"{path}: not a model imported from Hugging Face, which --arch ctx_pretrained needs")
    for flags in (cfg, root.model):
        flags.origin = earlier.origin
        if flags.attention_layer is None:
            flags.attention_layer = earlier.attention_layer
