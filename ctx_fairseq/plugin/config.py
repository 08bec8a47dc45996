"""The task's flags. Generation has no configuration of its own in fairseq, so the search's flags are here too."""

from dataclasses import dataclass, fields, make_dataclass
from typing import Any, Optional

from fairseq.tasks.translation import TranslationConfig

from ctx_fairseq.compat.flags import flag
from ctx_fairseq.data.context_kinds import KINDS
from ctx_fairseq.search.settings import HELP, SearchSettings

# ruff: noqa: UP045  (fairseq's argument parser cannot read `X | None`)


def _search_flag(name: str) -> Any:
    return flag(getattr(SearchSettings, name), HELP[name])


_KindFlags: Any = make_dataclass(  # one flag for each kind of context
    "_KindFlags", [(kind.name, type(kind.default), flag(kind.default, kind.help)) for kind in KINDS]
)


@dataclass
class ContextTranslationConfig(_KindFlags, TranslationConfig):
    """Checkpoints store these fields, so none may be renamed or removed."""

    context: Optional[str] = flag(None, "N+M: source and target units (default: 1+1; in decoding, the checkpoint's)")
    context_marker: Optional[str] = flag(None, "between units: break (default) or none; or prefix: cc_ on context")
    precision: str = flag("auto", "arithmetic of matrix products: auto, fp32, bf16, or int8 for the search")

    coword_dropout: float = flag(0.0, "probability that a token of the current source unit is masked in training")
    sample_context: bool = flag(False, "draw each training window's amount of context anew in every epoch")
    segment_embeddings: bool = flag(False, "add to each source token a learned vector for its unit's distance")

    length_alpha: Optional[float] = _search_flag("length_alpha")
    coverage_penalty: float = _search_flag("coverage_penalty")
    overattention_penalty: float = _search_flag("overattention_penalty")
    coverage_scope: str = _search_flag("coverage_scope")
    target_context: str = _search_flag("target_context")
    dump_attention: Optional[str] = flag(None, "write each unit's attention to this JSON Lines file (.gz: gzipped)")
    output_text: Optional[str] = flag(None, "write the finished translations to this file, in corpus order")
    overwrite: bool = flag(False, "let those two flags replace a file that fairseq-generate did not write")
    speakers: Optional[str] = flag(None, "for fairseq-interactive: a file with the speaker of each input line")
    focus: float = flag(0.0, "share of each epoch's windows that is drawn from the units that ctx-fairseq focus marked")
    focus_weight: float = flag(1.0, "with --focus: the choice between the marked pronouns counts so many times")


SCORING = ("length_alpha", "coverage_penalty", "overattention_penalty", "coverage_scope")
DECODING_ONLY = ("target_context", "dump_attention", "output_text", "overwrite")

# What concerns one run and not the model. A checkpoint stores the defaults, or from_pretrained would reuse them.
PER_RUN = ("precision", *SCORING, *DECODING_ONLY)


def default(name: str) -> Any:
    return getattr(ContextTranslationConfig, name)


def kind_settings(cfg: Any) -> dict[str, Any]:
    """The flag of each kind of context, by its name."""
    return {kind.name: getattr(cfg, kind.name, kind.default) for kind in KINDS}


def search_settings(cfg: Any, args: Any, **fixed: Any) -> SearchSettings:
    """Gather the search's flags from fairseq's generation options and the task's. The hub puts both on ``args``."""
    given = {
        flag.name: value
        for source in (cfg, args)
        for flag in fields(SearchSettings)
        if (value := getattr(source, flag.name, None)) is not None
    }
    return SearchSettings(**{**given, **fixed})
