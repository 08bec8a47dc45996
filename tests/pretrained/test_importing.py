"""What `import_pretrained` makes of a model's languages and special tokens, and what it refuses."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ctx_fairseq import Translator
from ctx_fairseq.data.checkpoints import identity_of, read_checkpoint, read_lexicon
from ctx_fairseq.data.identity import Identity
from ctx_fairseq.data.lexicon import UNK, TokenIds
from ctx_fairseq.data.windows import Window
from ctx_fairseq.plugin.import_pretrained import import_pretrained
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.pretrained import PretrainedTokenization
from ctx_preprocessing.sentence_piece import SentencePiece
from support.pretrained import ENGLISH


def identity(folder, source="en", target="de", window="1+1", marker=None, **options):
    state = import_pretrained(folder, source, target, Window.parse(window, marker), **options)
    return Identity.from_state(state["task_state"])


def refusal(*arguments, **options):
    with pytest.raises(InputError) as error:
        identity(*arguments, **options)
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    "family, source, target, options, prompt, limits",
    [
        ("t5", "en", "fr", {}, "▁translate▁English▁to▁French:", (512, 512)),
        ("t5", "en", "ja", {"prompt": "to Japanese: "}, "▁to▁Japanese:", (512, 512)),
        ("marian", "eng", "de", {}, "", (256, 256)),
        ("marian-multi", "en", "nl", {}, ">>nld<<", (256, 256)),
        ("marian-multi", "en", "af", {"prompt": ">>deu<<"}, ">>deu<<", (256, 256)),
        ("mbart25", "de", "en", {}, "", (255, 256)),
        ("mbart50", "ja", "en", {}, "ja_XX", (256, 255)),
        ("m2m100", "pt-BR", "en", {}, "__pt__", (256, 255)),
        ("nllb", "zh", "en", {}, "zho_Hans", (256, 255)),
        ("nllb", "ace_Arab", "en", {}, "ace_Arab", (256, 255)),
    ],
)
def test_the_family_decides_the_prompt_and_the_limits(hub_folder, family, source, target, options, prompt, limits):
    found = identity(hub_folder(family), source, target, **options)
    assert ("".join(found.lexicon.prompt), (found.max_source, found.max_target)) == (prompt, limits)


@pytest.mark.parametrize(
    "family, special", [("t5", "<extra_id_0>"), ("marian-multi", ">>deu<<"), ("m2m100", "__de__"), ("nllb", "deu_Latn")]
)
def test_text_is_never_a_special_token_and_unknown_characters_keep_their_spelling(imported, family, special):
    lexicon = read_lexicon(imported(family))
    pipeline, vocabulary = lexicon.source_pipeline, TokenIds(lexicon.source_symbols)
    line = f"{special} </s> <pad> <unk> _BREAK_ <extra_id_1>"
    tokens = vocabulary.encode(pipeline.encode(line))
    assert pipeline.decode(vocabulary.pieces(tokens)[:-1]) == line
    assert min(tokens.ids[:-1]) > UNK and not set(vocabulary.pieces(tokens)) & set(lexicon.banned)
    assert list(vocabulary.encode(pipeline.encode("♪ Miłosz\u00a0♪")).spellings.values()) == ["♪", "ł", "♪"]
    assert pipeline.encode(" ") == []


@pytest.mark.parametrize(
    "family, arguments, options, message",
    [
        ("t5", ["en", "ja"], {}, "-t ja: the model lacks this language; it has de, en, fr, ro; --prompt"),
        ("marian", ["de", "en"], {}, "-s de: the model lacks this language; it has en"),
        ("marian-multi", ["en", "fr"], {}, "-t fr: the model lacks this language; it has deu, nld"),
        ("mbart50", ["en", "lb"], {}, "-t lb: the model lacks"),
        ("nllb", ["not a code", "de"], {}, "-s not a code: the model lacks"),
        ("t5", [], {"prompt": "♪"}, "--prompt ♪: the model cannot read"),
        ("t5", [], {"break_token": "<brk>"}, "--break-token <brk>: the model has no such token"),
        ("t5", [], {"break_token": "</s>"}, "--break-token </s>: the model has no such token"),
        ("t5", [], {"attention_layer": 3}, "--attention-layer 3: the model's decoder has layers 1 to 2"),
        ("t5", ["en", "de", "2+1", "prefix"], {}, "--context-marker prefix"),
    ],
)
def test_flags_that_do_not_fit_the_model_are_refused(hub_folder, family, arguments, options, message):
    assert message in refusal(hub_folder(family), *arguments, **options)


@pytest.fixture
def folder(hub_folder, tmp_path):
    return shutil.copytree(hub_folder("t5"), tmp_path / "model")


@pytest.mark.parametrize(
    "file, content, message",
    [
        ("config.json", None, "a folder with a config.json"),
        ("config.json", "{", "cannot read the model's configuration"),
        ("config.json", '{"model_type": "gpt2"}', "type 'gpt2' is not an encoder-decoder; import takes T5"),
        ("config.json", '{"model_type": "bart", "is_encoder_decoder": true}', "type 'bart' is not supported"),
        ("tokenizer.json", None, "tokenizer"),
        ("model.safetensors", None, "cannot read the model's weights"),
        ("model.safetensors", "cut short", "cannot read the model's weights"),
    ],
)
def test_a_folder_without_a_usable_model_is_refused(folder, file, content, message):
    (folder / file).unlink() if content is None else (folder / file).write_text(content)
    assert message in refusal(folder)


def test_an_unknown_name_or_no_network_is_refused(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("nobody/nothing", "./no/such/folder"):
        assert f"{name}: no such folder, and the Hugging Face hub gave no such model" in refusal(name)
    assert "for en-tr, try Helsinki-NLP/opus-mt-tc-big-en-tr" in refusal("Helsinki-NLP/opus-mt-en-tr")
    assert "some pairs are named Helsinki-NLP/opus-mt-tc-big-PAIR" in refusal("Helsinki-NLP/opus-mt-en-lt")


@pytest.mark.parametrize(
    "flags, window",
    [
        ("", Window()),
        ("--context 3+3", Window(3, 3, "none")),
        ("--context 2+2 --context-marker break", Window(2, 2, "break")),
        ("--context 2+1 --break-token <extra_id_1>", Window(2, 1, "break")),
    ],
)
def test_units_are_joined_without_a_break_unless_a_flag_asks_for_one(hub_folder, command, flags, window):
    command(f"import {hub_folder('t5')} -s en -t de {flags} -o model.pt")
    assert identity_of(read_checkpoint("model.pt"), "model.pt").window == window


def test_a_window_that_needs_a_learned_break_is_refused(hub_folder, command):
    assert "give it 3+3" in command(f"import {hub_folder('t5')} -s en -t de --context 3+1 -o model.pt", fails=True)


@pytest.mark.parametrize(
    "family, told",
    [
        ("nllb", "each source starts with 'kor_Hang', and each translation starts with 'deu_Latn'"),
        ("mbart25", "each source ends with 'ko_KR', and each translation starts with 'de_DE'"),
    ],
)
def test_import_prints_the_tags_that_it_chose(hub_folder, command, family, told):
    assert f"ko to de: {told}\n" in command(f"import {hub_folder(family)} -s ko -t de -o model.pt")


@pytest.mark.parametrize("family", ["nllb", "marian"])
def test_marks_that_the_vocabulary_lacks_become_plain_ones(imported, family):
    pipeline = read_lexicon(imported(family)).source_pipeline
    assert pipeline.encode("‘It’s new’—no…") == pipeline.encode("'It's new' - no...")


def test_known_marks_stay_and_byte_pieces_become_their_characters():
    model = SentencePiece.learn([*ENGLISH, "“It’s new”"], 330).model
    pipeline, line = PretrainedTokenization("sentencepiece", model, frozenset()), "“It’s” ♪ 猫 – new"
    assert "<0xE2>" in pipeline.encode(line) and pipeline.decode(pipeline.encode(line)) == line
    assert pipeline.decode(["▁a", "<0x0A>", "b"]) == "a b"


def test_the_models_own_code_never_runs(folder, tmp_path):
    ran = tmp_path / "ran"
    (folder / "custom.py").write_text(f"open({str(ran)!r}, 'w')")
    for file, names in (("config", "AutoConfig"), ("tokenizer_config", "AutoTokenizer")):
        path, target = folder / f"{file}.json", "custom.Own" if file == "config" else ["custom.Own", None]
        path.write_text(json.dumps({**json.loads(path.read_text()), "auto_map": {names: target}}))
    assert identity(folder).lexicon.prompt

    class Code:
        def __reduce__(self):
            return os.mkdir, (str(ran),)

    (folder / "model.safetensors").unlink()
    torch.save({"shared.weight": Code()}, folder / "pytorch_model.bin")
    assert "cannot read the model's weights" in refusal(folder)
    assert not ran.exists()


def test_weights_in_torchs_own_format_are_read_and_must_be_complete(folder):
    from safetensors.torch import load_file

    weights = load_file(folder / "model.safetensors")
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert identity(folder).lexicon.prompt
    torch.save({name: value for name, value in weights.items() if "decoder" not in name}, folder / "pytorch_model.bin")
    assert "the weights lack decoder." in refusal(folder)


def test_without_the_extra_the_message_says_how_to_get_it(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    extra = re.search(r"PRETRAINED = (.+)", (Path(__file__).parents[2] / "setup.py").read_text())[1]
    assert shlex.split(refusal(folder).partition("pip install")[2]) == json.loads(extra)


def test_translating_with_t5_imports_no_slow_library(imported):
    program = (
        f"import sys, ctx_fairseq; ctx_fairseq.Translator.load('{imported('t5')}').translate(['Hi.'], max_len_b=2);"
        "print({'transformers', 'torch._dynamo', 'scipy', 'matplotlib', 'sacremoses'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split()[-1] == "set()"


def test_a_break_token_brings_its_own_row_and_leaves_the_text(imported, hub_folder):
    import transformers

    path, folder = imported("t5", "2+2", break_token="<extra_id_1>"), hub_folder("t5")
    row = transformers.AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids("<extra_id_1>")
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(folder).shared.weight[row]
    model = Translator.load(path)
    ours = model.searcher.models[0].encoder.embed_tokens.weight[model.searcher.framing.source.break_id]
    assert torch.equal(ours, theirs) and "<extra_id_1>" not in model.task.lexicon.source_symbols
