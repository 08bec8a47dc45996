"""The optimizer's step."""

from fairseq.optim import FairseqOptimizer


def optimizer_step(optimizer: FairseqOptimizer) -> None:
    optimizer.step()
