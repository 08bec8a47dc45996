"""ctx_lstm: an attention LSTM after the Helsinki NMT system, with layer norm, variational dropout and backoff."""

from dataclasses import replace
from functools import partial
from typing import Any

from fairseq.models import register_model, register_model_architecture
from fairseq.tasks import FairseqTask
from torch import Tensor

from ctx_fairseq.data.batches import Collation
from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.contract import FastModel, Stepper

from .config import PRESETS, ContextLSTMConfig, apply_preset, checked_config
from .decoder import Decoder, PlainStepper
from .encoder import Encoder, Encoding
from .fast.stepper import FastStepper


@register_model("ctx_lstm", dataclass=ContextLSTMConfig)
class ContextLSTM(FastModel):
    encoder: Encoder
    decoder: Decoder

    @classmethod
    def build_model(cls, cfg: Any, task: FairseqTask) -> "ContextLSTM":
        config = checked_config(cfg)
        arithmetic = Arithmetic(plain=config.plain_lstm)
        encoder = Encoder(config, arithmetic, task.source_dictionary, task.cfg.max_source_positions)
        decoder = Decoder(config, arithmetic, task.target_dictionary, task.cfg.max_target_positions)
        if config.embeddings == "linked":
            encoder.link(decoder.embed_tokens, task.target_dictionary)
        model = cls(encoder, decoder, arithmetic)
        model.reads_spellings = encoder.characters is not None
        return model

    def set_up(self, precision: str, collation: Collation) -> Collation:
        return super().set_up(precision, replace(collation, left_pad=False))

    def output_operands(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return features, self.decoder.embed_tokens.weight, self.decoder.output_bias

    def force(self, encoded: Encoding, sources: Tensor, tokens: Tensor) -> tuple[Tensor, dict[str, Any]]:
        if self.arithmetic.plain:
            return super().force(encoded, sources, tokens)
        return FastStepper(self.decoder, encoded).force(sources, tokens)

    def stepper(self, source: Encoding) -> Stepper:
        return (PlainStepper if self.arithmetic.plain else FastStepper)(self.decoder, source)


for _name, _preset in PRESETS.items():
    register_model_architecture("ctx_lstm", _name)(partial(apply_preset, _preset))
