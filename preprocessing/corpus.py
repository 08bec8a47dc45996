"""Reading parallel corpora with their document boundaries: text files, the OPUS zip and WMT's XML."""

import gzip
import logging
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Protocol
from xml.etree import ElementTree

from .documents import Boundaries, Documents, TextFile, document_labels, find_on_disk, is_blank, speaker_labels
from .errors import MAX_INPUT_BYTES, MAX_LINE_CHARS, InputError
from .files import StrPath, decode_lines

logger = logging.getLogger(__name__)


def read_wmt(path: Path, source_lang: str, target_lang: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each document's id and its pairs of segments, matched by their ids, with the first reference.

    A file that has no document in this direction, but has some in the opposite one, is read backwards.
    """
    documents = list(_parse(path).iter("doc"))
    for source_tag, target_tag in (("src", "ref"), ("ref", "src")):
        found, unpaired = [], 0
        for document in documents:
            name = document.get("id", "")
            where = f"{path}: document {name}"
            source = _segments(document, source_tag, source_lang, where)
            target = _segments(document, target_tag, target_lang, where)
            if not source or not target:
                unpaired += bool(source)
                continue
            pairs = [(source.get(key, ""), target.get(key, "")) for key in {**source, **target}]
            found.append((name, [pair for pair in pairs if not all(map(is_blank, pair))]))
        if found:
            if unpaired:
                logger.warning("%s: left out %d documents that have no %s text", path, unpaired, target_lang)
            return found
    present = sorted({side.get("lang", "?") for doc in documents for side in doc if side.tag in ("src", "ref")})
    raise InputError(
        f"{path}: no <doc> has a <src> and a <ref> in {source_lang} and {target_lang} "
        f"(languages found: {', '.join(present) or 'none'})"
    )


def _parse(path: Path) -> ElementTree.Element:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            data = stream.read(MAX_INPUT_BYTES + 1)
        if len(data) <= MAX_INPUT_BYTES:
            return ElementTree.fromstring(data)  # XML declares its own encoding
    except ElementTree.ParseError as error:
        raise InputError(f"{path}:{error.position[0]}: malformed XML ({str(error).partition(':')[0]})") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, LookupError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as XML ({error})") from None
    raise InputError(f"{path}: larger than the limit of {MAX_INPUT_BYTES:,} bytes for XML")


def _segments(document: ElementTree.Element, tag: str, lang: str, where: str) -> dict[str, str]:
    """The text of each segment, by id, in the document's first ``tag`` that has any text in ``lang``."""
    for side in document.findall(tag):
        if side.get("lang", "").lower().replace("-", "_") != lang.lower():
            continue
        segments: dict[str, str] = {}
        for number, segment in enumerate(side.iter("seg"), 1):
            key, text = segment.get("id", str(number)), " ".join("".join(segment.itertext()).split())
            if key in segments:
                raise InputError(f"{where}: two segments have the id {key}")
            if len(text) > MAX_LINE_CHARS:
                raise InputError(f"{where}: segment {key} is longer than the limit of {MAX_LINE_CHARS:,} characters")
            segments[key] = text
        if any(segments.values()):
            return segments
    return {}


class Pair(NamedTuple):
    source: str
    target: str
    starts_document: bool
    label: str  # the document's name, where the corpus has names


class Corpus(Protocol):
    """Can be read any number of times. At most one side of a pair is blank."""

    @property
    def is_labelled(self) -> bool:
        """Whether the corpus names its documents, so that having only one is no oversight."""

    def __iter__(self) -> Iterator[Pair]: ...

    def speakers(self) -> Iterator[str]:
        """Each pair's speaker, or "" if unknown. Nothing at all if the corpus has no ``.speakers`` file."""


def open_corpus(path: StrPath, source_lang: str, target_lang: str, encoding: str = "utf-8") -> Corpus:
    """Open ``PREFIX`` (for ``PREFIX.de`` and ``PREFIX.en``, plain or gzipped), an OPUS ``.zip`` or a WMT ``.xml``."""
    path = Path(path)
    if path.name.lower().endswith((".xml", ".xml.gz")):
        return _WmtDocuments(read_wmt(path, source_lang, target_lang))
    find = partial(_find_in_zip if path.suffix.lower() == ".zip" else find_on_disk, path, encoding)
    source, target = find(source_lang), find(target_lang)
    if source is None or target is None:
        lang = target_lang if source else source_lang
        if path.suffix.lower() == ".zip":
            raise InputError(f"{path}: holds no file that ends in .{lang}")
        hint = f"; give the prefix, {path.with_suffix('')}" if path.is_file() else ""
        raise InputError(f"{path}.{lang}: no such file, plain or .gz{hint}")
    return _AlignedFiles(source, target, find("docids") or find("ids"), find("speakers"))


def paired(source: Documents, target: Documents) -> Corpus:
    """Two texts as a corpus. The labels and the speakers are the source's, or else the target's."""
    for text in (source, target):
        for number, line in enumerate(text.lines, 1):
            if "\n" in line.strip() or len(line) > MAX_LINE_CHARS:
                raise InputError(f"{text.name}:{number}: not one line of up to {MAX_LINE_CHARS:,} characters")

    def file(name: str, values: Sequence[object]) -> TextFile:
        return TextFile(name, lambda: (str(value).rstrip("\r\n") for value in values))

    labels, speakers = source.labels or target.labels, source.speakers or target.speakers
    return _AlignedFiles(
        file(source.name, source.lines),
        file(target.name, target.lines),
        file(f"the labels of {source.name}", labels) if labels else None,
        file(f"the speakers of {source.name}", [name or "" for name in speakers]) if speakers else None,
    )


@dataclass(frozen=True)
class _AlignedFiles:
    source: TextFile
    target: TextFile
    labels: TextFile | None
    speaker_file: TextFile | None

    @property
    def is_labelled(self) -> bool:
        return self.labels is not None

    def __iter__(self) -> Iterator[Pair]:
        files, columns = [self.source, self.target], [self.source.lines(), self.target.lines()]
        if self.labels:
            files.append(self.labels)
            columns.append(document_labels(self.labels))
        boundaries = Boundaries()
        for number, row in enumerate(_aligned(files, columns), 1):
            source, target, label = row if self.labels else (*row, "")
            blank = is_blank(source) and is_blank(target)
            starts = boundaries.starts(blank, label)
            if blank:
                continue
            if self.labels and not label:
                raise InputError(f"{self.labels.name}:{number}: no label for this line of text")
            yield Pair(source, target, starts, label)

    def speakers(self) -> Iterator[str]:
        if self.speaker_file:
            rows = zip(self.source.lines(), self.target.lines(), strict=False)
            blanks = [is_blank(source) and is_blank(target) for source, target in rows]
            labels = speaker_labels(self.speaker_file, blanks)
            yield from (label for label, blank in zip(labels, blanks, strict=True) if not blank)


@dataclass(frozen=True)
class _WmtDocuments:
    documents: list[tuple[str, list[tuple[str, str]]]]
    is_labelled = True

    def __iter__(self) -> Iterator[Pair]:
        for label, pairs in self.documents:
            for number, (source, target) in enumerate(pairs):
                yield Pair(source, target, number == 0, label)

    def speakers(self) -> Iterator[str]:
        return iter(())


def _aligned(files: list[TextFile], columns: Iterable[Iterator[str]]) -> Iterator[tuple[str, ...]]:
    """Zip files of equal length. Spare blank lines at the end pass, unless the files are out of step before them."""
    rows = zip_longest(*columns)
    last: tuple[str, ...] = ()
    for number, row in enumerate(rows):
        if None not in row:
            yield (last := row)
            continue
        counts, in_step = [number] * len(files), len({is_blank(line) for line in last}) == 1
        while row:
            counts = [count + (line is not None) for count, line in zip(counts, row, strict=True)]
            in_step = in_step and all(line is None or is_blank(line) for line in row)
            row = next(rows, ())
        if not in_step:
            sizes = ", ".join(f"{file.name} has {count}" for file, count in zip(files, counts, strict=True))
            raise InputError(f"unequal numbers of lines: {sizes}")


def _find_in_zip(path: Path, encoding: str, extension: str) -> TextFile | None:
    def lines() -> Iterator[str]:
        try:
            with zipfile.ZipFile(path) as archive, archive.open(names[0]) as stream:
                yield from decode_lines(stream, f"{path}/{names[0]}", encoding, MAX_LINE_CHARS)
        except (zipfile.BadZipFile, RuntimeError) as error:  # RuntimeError: a password or an unknown compression
            raise InputError(f"{path}: cannot unpack {names[0]} ({error})") from None

    try:
        with zipfile.ZipFile(path) as archive:
            visible = (name for name in archive.namelist() if not Path(name).name.startswith("."))
            names = [name for name in visible if name.lower().endswith(f".{extension.lower()}")]
    except zipfile.BadZipFile:
        raise InputError(f"{path}: not a whole zip file; was the download cut short?") from None
    if len(names) > 1:
        raise InputError(f"{path}: holds both {names[0]} and {names[1]}; unpack it and give one prefix")
    return TextFile(f"{path}/{names[0]}", lines) if names else None
