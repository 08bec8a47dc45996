"""A Hugging Face causal language model with a chat template, as a system that runs in this process."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch

from ctx_fairseq.analysis.context_use.controls import UnitScore
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.models.pretrained.origin import quiet, require_transformers
from ctx_preprocessing.errors import InputError

from .prompt import Prompt


def is_causal(name: str) -> bool:
    """False also for a model that cannot be read, so that importing it says why."""
    try:
        config, _ = require_transformers().PreTrainedConfig.get_config_dict(name)
    except (OSError, ValueError):
        return False
    kinds = " ".join(config.get("architectures") or ())
    return not config.get("is_encoder_decoder") and ("CausalLM" in kinds or "LMHead" in kinds)


class CausalModel:
    """Decodes greedily. None of the model's own code is run."""

    tokenizer = "sentencepiece"  # how `score` marks the start of a word

    def __init__(self, name: str, prompt: Prompt, cpu: bool = False, batch_size: int = 16) -> None:
        transformers, device = require_transformers(), "cuda" if torch.cuda.is_available() and not cpu else "cpu"
        with quiet(f"{name}: cannot load the model"):
            self._text = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            if not self._text.chat_template:
                raise InputError(f"{name} has no chat template; choose a model that was tuned to follow instructions")
            dtype = "auto" if device == "cuda" else torch.float32
            model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        self._model, self._end = model.to(device).eval(), self._text.eos_token_id
        self._positions = getattr(model.config, "max_position_embeddings", 100_000)
        self.prompt, self._rows, self.batch_size = prompt, batch_size, 8 * batch_size
        self.source_lang, self.target_lang, self.window = prompt.source_lang, prompt.target_lang, prompt.window
        files = sorted(Path(name).iterdir()) if os.path.isdir(name) else []
        version = [[file.name, file.stat().st_mtime_ns] for file in files if file.is_file()]
        model_name = os.path.realpath(name) if files else name
        self.identity = {"model": model_name, "files": version, "prompt": prompt.text}

    def translate(self, windows: Sequence[TextWindow]) -> list[str]:
        """Lines of about one length go together, since a batch takes as long as its longest answer."""
        order = sorted(range(len(windows)), key=lambda number: len(windows[number].source[-1]))
        batches = ([windows[n] for n in order[at : at + self._rows]] for at in range(0, len(order), self._rows))
        answers = dict(zip(order, chain.from_iterable(map(self._generate, batches)), strict=True))
        return [answers[number] for number in range(len(windows))]

    @torch.inference_mode()
    def _generate(self, windows: Sequence[TextWindow]) -> list[str]:
        """An answer that reaches the length limit loses its unfinished line, which is mostly a loop."""
        limits = [4 * len(self._ids(str(window.source[-1]))) + 40 for window in windows]
        prompts = [self._prompt(window, limit) for window, limit in zip(windows, limits, strict=True)]
        width = max(map(len, prompts))
        ids = torch.tensor([[self._end] * (width - len(prompt)) + prompt for prompt in prompts])
        mask = torch.arange(width) >= torch.tensor([[width - len(prompt)] for prompt in prompts])
        inputs = {"input_ids": ids.to(self._model.device), "attention_mask": mask.long().to(self._model.device)}
        stops = self._model.generation_config.eos_token_id or []
        ends = sorted({self._end, *([stops] if isinstance(stops, int) else stops)})
        with quiet("cannot translate"):
            search = {"do_sample": False, "num_beams": 1, "max_new_tokens": max(limits), "eos_token_id": ends}
            written = self._model.generate(**inputs, **search, pad_token_id=self._end)[:, width:].tolist()
        answers = []
        for row, limit in zip(written, limits, strict=True):
            size = next((at for at, id in enumerate(row[:limit]) if id in ends), limit)
            text = self._text.decode(row[:size], skip_special_tokens=True)
            answers.append(text if size < limit else text.rpartition("\n")[0])
        return answers

    @torch.inference_mode()
    def score(self, windows: Iterable[TextWindow]) -> list[UnitScore]:
        """The probability of each window's last target line as the answer. Equal prompts are run once."""
        by_prompt: dict[tuple[int, ...], list[tuple[int, str]]] = defaultdict(list)
        for number, window in enumerate(windows):
            seen = window.limited(self.window)
            *context, answer = map(str, seen.target)
            asked = replace(seen, target=context)
            by_prompt[tuple(self._prompt(asked, len(self._ids(answer)) + 1))].append((number, answer))
        scores: dict[int, UnitScore] = {}
        for prompt, answers in by_prompt.items():
            targets, device = [[*self._ids(answer), self._end] for _, answer in answers], self._model.device
            cache = self._model.base_model(torch.tensor([prompt[:-1]], device=device), use_cache=True).cache
            cache.batch_repeat_interleave(len(targets))
            width = max(map(len, targets))
            ids = torch.tensor(
                [[prompt[-1], *row, *[self._end] * (width - len(row))] for row in targets], device=device
            )
            logits = self._model(ids[:, :-1], cache=cache).logits.float()
            found = logits.log_softmax(-1).gather(2, ids[:, 1:, None])[..., 0].tolist()
            for (number, answer), row, log_probs in zip(answers, targets, found, strict=True):
                scores[number] = [*self._pieces(answer), "</s>"], log_probs[: len(row)]
        return [scores[number] for number in sorted(scores)]

    def _prompt(self, window: TextWindow, room: int) -> list[int]:
        """The oldest context is left out until the model has ``room`` for the answer."""
        chat = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        ids = self._ids(self._text.apply_chat_template(self.prompt.messages(window), **chat))
        if len(ids) + room <= self._positions:
            return ids
        if not (kept := len(window.source) - 1):
            raise InputError(f"{window.source[-1]!r:.60}: too long for the model's {self._positions:,} positions")
        return self._prompt(TextWindow(window.source[1:], window.target[max(len(window.target) - kept + 1, 0) :]), room)

    def _ids(self, text: str) -> list[int]:
        return self._text.encode(text, add_special_tokens=False)

    def _pieces(self, text: str) -> list[str]:
        """The text of each token. A character of several bytes goes to the first of its tokens."""
        spans = self._text(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        ends = [end for _, end in spans]
        pieces = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return [(" " * (at == 0) + piece).replace(" ", "\u2581") for at, piece in enumerate(pieces)]
