"""Cross entropy that tells a window's target context from its current unit."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from fairseq import metrics, utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel
from fairseq.tasks import FairseqTask
from omegaconf import II
from torch import Tensor

from ctx_fairseq.compat.flags import flag, require
from ctx_fairseq.models.contract import contract_of
from ctx_fairseq.models.objective import Choice, Objective


@dataclass
class ContextCrossEntropyConfig(FairseqDataclass):
    label_smoothing: float = flag(0.0, "probability spread evenly over the wrong words")
    context_discount: float = flag(1.0, "weight of the target context's tokens in the loss; 1 is no discount")
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("context_cross_entropy", dataclass=ContextCrossEntropyConfig)
class ContextCrossEntropy(FairseqCriterion):
    """loss = D * (loss of the context's tokens) + (loss of the current unit's tokens), after Lupo et al. (2022).

    Also logs `current_loss`, the plain NLL per token of the current unit, which is comparable between windows.
    """

    def __init__(
        self, task: FairseqTask, sentence_avg: bool = False, label_smoothing: float = 0.0, context_discount: float = 1.0
    ) -> None:
        super().__init__(task)
        self.sentence_avg = sentence_avg
        self.label_smoothing = label_smoothing
        self.context_discount = context_discount
        require(self, "label_smoothing", 0 <= label_smoothing < 1, "at least 0 and below 1")
        require(self, "context_discount", 0 <= context_discount <= 1, "between 0 and 1")

    def forward(self, model: BaseFairseqModel, sample: dict[str, Any]) -> tuple[Tensor, int, dict[str, Any]]:
        target = sample["target"]
        real = target.ne(self.padding_idx)
        positions = real.flatten().nonzero()[:, 0]
        current = real
        if "target_context" in sample:
            current = real.cumsum(dim=1) > sample["target_context"][:, None]
        current = current.flatten()[positions]
        weights = torch.where(current, 1.0, self.context_discount)
        choice = None
        if "pronoun_ids" in sample:
            chosen = sample["pronoun_target"].flatten()[positions]
            choice = Choice(sample["pronoun_ids"], chosen, self.task.cfg.focus_weight - 1)
        objective = Objective(positions, target.flatten()[positions], weights, self.label_smoothing, choice)
        loss, nll = contract_of(model).loss(model, sample["net_input"], objective)

        sample_size = len(target) if self.sentence_avg else sample["ntokens"]
        log = {
            "loss": loss.detach(),
            "nll_loss": nll.sum(),
            "current_loss": (nll * current).sum(),
            "current_tokens": current.sum(),
            "ntokens": sample["ntokens"],
            "nsentences": len(target),
            "sample_size": sample_size,
        }
        return loss, sample_size, log

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        """Losses are logged in bits, like fairseq's own."""
        for name, per in (("loss", "sample_size"), ("nll_loss", "ntokens"), ("current_loss", "current_tokens")):
            total, count = (float(sum(log.get(key, 0) for log in logging_outputs)) for key in (name, per))
            metrics.log_scalar(name, total / max(count, 1) / math.log(2), count, round=3)
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
