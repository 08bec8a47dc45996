"""``prepare``: from raw parallel text to a data folder.

The corpora are read twice. The first reading checks them, so that a fault shows before the work. The second tokenizes
them into spools, from which the lexicon is learned and the ids are written. Memory grows with the number of distinct
words, and by a few bytes per line.
"""

import hashlib
import json
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from ctx_preprocessing.corpus import Corpus, open_corpus
from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.folders import atomic_folder, is_vacant
from ctx_preprocessing.parallel import ordered_map

from .binarize import binarize
from .document_index import document_index_path, write_document_index
from .folder import MANIFEST, DataFolder, write_lexicon
from .learning import VocabularyOptions, learn_lexicon
from .lexicon import Lexicon
from .spool import Chunk, Spool, tokenize_chunk

logger = logging.getLogger(__name__)

_CHUNK_PAIRS = 5_000
_PAIRS_PER_WORKER = 20_000  # starting a process costs as much as tokenizing about this many


@dataclass(frozen=True)
class SplitSummary:
    """What one split holds. The lists are for the source and the target side."""

    units: int
    documents: int
    half_blank: int  # pairs that are blank on one side: dropped from train, and kept in the other splits
    pieces: list[int]
    unknown: list[int]


@dataclass(frozen=True)
class Summary:
    splits: dict[str, SplitSummary]
    symbols: dict[str, int]  # the size of each language's dictionary
    reused: bool = False  # whether the folder was there already


@dataclass
class _Survey:
    """What the first reading finds."""

    units: int = 0
    half_blank: int = 0
    starts: list[int] = field(default_factory=list)
    digest: str = ""


def prepare(
    corpora: Mapping[str, StrPath],
    out: StrPath,
    source_lang: str,
    target_lang: str,
    vocabulary: VocabularyOptions | Lexicon | None = None,
    *,
    encoding: str = "utf-8",
    workers: int = 1,
    progress: bool = False,
) -> Summary:
    """Write the folder ``out``, with a split for each name in ``corpora``.

    ``vocabulary`` is a lexicon to reuse, or says how to learn one from the split ``train``. If ``out`` was already made
    from the same text in the same way it is left as it is; anything else under that name is an error.
    """
    langs, vocabulary = (source_lang, target_lang), vocabulary or VocabularyOptions()
    _check_request(corpora, langs, vocabulary)
    opened = {name: open_corpus(path, *langs, encoding) for name, path in corpora.items()}
    bar = partial(tqdm, unit=" pairs", unit_scale=True, leave=False, disable=None if progress else True)

    def survey() -> tuple[dict[str, _Survey], str]:
        found = {name: _survey(name, corpora[name], opened[name], bar) for name in opened}
        settings = vocabulary.to_state() if isinstance(vocabulary, Lexicon) else asdict(vocabulary)
        request = json.dumps([langs, settings, {name: found[name].digest for name in found}], sort_keys=True)
        return found, hashlib.sha256(request.encode()).hexdigest()

    if not is_vacant(out) and (Path(out) / MANIFEST).is_file():
        return _reuse(DataFolder(out), survey()[1])

    with atomic_folder(out) as folder, ExitStack() as stack:
        surveys, fingerprint = survey()
        spools = {
            name: [Spool(stack.enter_context(tempfile.TemporaryFile(dir=folder))) for _ in langs] for name in opened
        }
        total = sum(found.units for found in surveys.values())
        workers = min(workers, 1 + total // _PAIRS_PER_WORKER)
        is_segmented = isinstance(vocabulary, Lexicon) and vocabulary.source_pipeline is None
        tokenize = partial(_tokenize, (None, None) if is_segmented else langs)
        with bar(desc="tokenizing", total=total) as meter:
            for name, chunks in ordered_map(tokenize, _jobs(opened), workers):
                for spool, chunk in zip(spools[name], chunks, strict=True):
                    spool.add(chunk)
                meter.update(len(chunks[0].lengths))

        counts: tuple[Mapping[str, int], ...] = ({}, {})
        if isinstance(vocabulary, Lexicon):
            lexicon = vocabulary
        else:
            lexicon, counts = learn_lexicon(langs, spools["train"], vocabulary, workers, progress)

        names = bar(opened, desc="writing", unit=" splits", unit_scale=False)
        splits = {name: _write_split(folder, name, surveys[name], spools[name], lexicon) for name in names}
        options = None if isinstance(vocabulary, Lexicon) else asdict(vocabulary)
        described = {name: asdict(split) for name, split in splits.items()}
        write_lexicon(folder, lexicon, counts, fingerprint=fingerprint, options=options, splits=described)
    return Summary(splits, {source_lang: len(lexicon.source_symbols), target_lang: len(lexicon.target_symbols)})


def _check_request(
    corpora: Mapping[str, StrPath], langs: tuple[str, str], vocabulary: VocabularyOptions | Lexicon
) -> None:
    for name in (*langs, *corpora):
        if not re.fullmatch(r"\w+", name):
            raise InputError(f"'{name}': fairseq's file names allow only letters, digits and _ here, as in pt_br")
    if langs[0] == langs[1]:
        raise InputError(f"both languages are '{langs[0]}'; tell them apart, as in {langs[0]}_a and {langs[0]}_b")
    if not isinstance(vocabulary, Lexicon):
        if "train" not in corpora:
            raise InputError("give --train to learn a vocabulary from, or --like to reuse one")
    elif not corpora:
        raise InputError("nothing to prepare; give --train, --valid or --test")
    elif langs != (stored := (vocabulary.source_lang, vocabulary.target_lang)):
        raise InputError(f"the vocabulary of --like is for {'-'.join(stored)}, not {'-'.join(langs)}")
    elif vocabulary.source_pipeline is None:
        logger.warning("--like has no truecaser or BPE codes, so the text is taken as already segmented")


def _units(name: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    for source, target, _, _ in corpus:
        if name != "train" or not (is_blank(source) or is_blank(target)):
            yield source, target


def _survey(name: str, path: StrPath, corpus: Corpus, bar: "partial[tqdm]") -> _Survey:
    found, digest, waiting = _Survey(), hashlib.sha256(), False
    for source, target, starts_document, _ in bar(corpus, desc=f"checking {name}"):
        digest.update(f"{starts_document:d}{source}\n{target}\n".encode())
        waiting = waiting or starts_document
        if is_blank(source) or is_blank(target):
            found.half_blank += 1
            if name == "train":
                continue
        if waiting:
            found.starts.append(found.units)
        found.units, waiting = found.units + 1, False
    if not found.units:
        raise InputError(f"{path}: holds no pair of lines with text")
    if len(found.starts) == 1 and not corpus.is_labelled:
        logger.warning("%s has no document boundaries (blank lines, .ids or .docids), so it is one document", path)
    found.digest = digest.hexdigest()
    return found


def _jobs(corpora: Mapping[str, Corpus]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for name, corpus in corpora.items():
        units = _units(name, corpus)
        while pairs := list(islice(units, _CHUNK_PAIRS)):
            yield name, pairs


def _tokenize(langs: tuple[str | None, ...], job: tuple[str, list[tuple[str, str]]]) -> tuple[str, list[Chunk]]:
    name, pairs = job
    return name, [tokenize_chunk([pair[side] for pair in pairs], lang) for side, lang in enumerate(langs)]


def _write_split(folder: Path, name: str, found: _Survey, spools: list[Spool], lexicon: Lexicon) -> SplitSummary:
    stem = folder / f"{name}.{lexicon.source_lang}-{lexicon.target_lang}"
    source = binarize(spools[0], lexicon.source_pipeline, lexicon.source_symbols, Path(f"{stem}.{lexicon.source_lang}"))
    target = binarize(spools[1], lexicon.target_pipeline, lexicon.target_symbols, Path(f"{stem}.{lexicon.target_lang}"))
    write_document_index(document_index_path(stem), found.starts, found.units)
    return SplitSummary(
        found.units, len(found.starts), found.half_blank, [source[0], target[0]], [source[1], target[1]]
    )


def _reuse(folder: DataFolder, fingerprint: str) -> Summary:
    manifest = folder.manifest or {}
    if manifest.get("fingerprint") != fingerprint:
        raise InputError(
            f"{folder.path} was prepared from other text or with other flags; remove it or choose another name"
        )
    for name in manifest["splits"]:
        folder.split(name)  # raises if it has been damaged since
    try:
        splits = {name: SplitSummary(**values) for name, values in manifest["splits"].items()}
    except TypeError:
        raise InputError(f"{folder.path / MANIFEST}: damaged") from None
    return Summary(splits, manifest["symbols"], reused=True)
