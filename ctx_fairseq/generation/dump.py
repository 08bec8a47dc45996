"""Writing the attention dump, whose format docs/analysis.md gives."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ctx_preprocessing.stored import FORMAT_VERSION

from ..data.lexicon import Lexicon
from ..data.vocabulary import Tokens
from ..data.windows import Framing, Windows, source_segments
from .codec import Codec
from .hypothesis import Output

DECIMALS = 5


class DumpFormatter:
    """``finish`` turns the target's pieces into text."""

    def __init__(
        self, lexicon: Lexicon, framing: Framing, target_context: str, finish: Callable[[Sequence[str]], str]
    ) -> None:
        self.framing, self.finish = framing, finish
        self.source = Codec.pair(lexicon, framing)[0]
        self.constants = {
            "format_version": FORMAT_VERSION,
            "context": str(framing.window),
            "source_lang": lexicon.source_lang,
            "target_lang": lexicon.target_lang,
            **({"target_context": target_context} if framing.window.target > 1 else {}),
        }

    def line(self, windows: Windows, unit: int, output: Output, text: str, **known: Any) -> str:
        """One record. ``known`` has its ``id`` and ``doc``, and its ``source_text`` if the raw line is at hand."""
        hypothesis = output.hypothesis
        assert hypothesis.attention is not None
        source = self.framing.source.pieces(windows.source(unit, output.context))
        target = self.framing.target.pieces(Tokens(hypothesis.ids, {}))
        record = {
            **known,
            "source": source,
            "source_segment": source_segments(windows, unit, output.context),
            "target": target,
            "target_segment": output.segment_numbers(),
            "text": text,
            **self.constants,
        }
        if "source_text" not in known:
            record["source_text"] = self.source.join(source[-windows.source_units.sizes.item(unit) : -1])
        if self.framing.window.target > 1:
            earlier = [self.finish(target[part.start : part.stop]) for part in output.segments[:-1] if part]
            record.update(window_text=" ".join([*earlier, text]), fallback=output.fallback)
        record["attention"] = hypothesis.attention.astype(np.float64).round(DECIMALS).tolist()
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
